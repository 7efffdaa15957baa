package route

import (
	"encoding/binary"

	"github.com/twmb/murmur3"
)

// hostSeed seeds the hash at a host; a switch uses its node id.
const hostSeed = 0x8BADF00D

// seed spreads the salt over all bits, so that no two salts only swap the seeds of switches.
func (g *Graph) seed(node int32) uint32 { return uint32(node) + g.Salt*0x9E3779B1 }

// Address returns a node's IPv4 address.
func Address(node int32) uint32 { return 0x0B000001 + 256*uint32(node) }

// Header holds the fields of a packet that choose its path.
type Header struct {
	From, To         int32
	FromPort, ToPort uint16
}

func (h Header) pick(seed uint32, ports []uint16) int {
	if len(ports) == 1 {
		return int(ports[0])
	}
	var key [12]byte
	binary.LittleEndian.PutUint32(key[0:], Address(h.From))
	binary.LittleEndian.PutUint32(key[4:], Address(h.To))
	binary.LittleEndian.PutUint32(key[8:], uint32(h.FromPort)|uint32(h.ToPort)<<16)
	return int(ports[murmur3.SeedSum32(seed, key[:])%uint32(len(ports))])
}
