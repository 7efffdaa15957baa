package chakra

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of a Node that Weft reads.
const (
	idField       = 1
	nameField     = 2
	typeField     = 3
	controlField  = 4
	dataField     = 5
	durationField = 7
	inputsField   = 8
	attrField     = 10
)

// checkMetadata tells a GlobalMetadata from a Node, and from most that is no trace.
func checkMetadata(message []byte) error {
	return eachField(message, func(f field) error {
		if f.number <= typeField {
			return f.expect(protowire.BytesType)
		}
		return nil
	})
}

// dependency is on a node that may come later in the file, or nowhere.
type dependency struct {
	on        uint64 // an id
	of        int32  // the place of a node in its file
	isControl bool
}

// decoder turns messages into nodes.
type decoder struct {
	names map[string]string // so that the nodes of all ranks share theirs

	dependencies []dependency // of the file so far
	place        int32        // of the last node in its file
	inputs       []byte       // of the last node
}

// decode returns as much of a flawed node as it has read, which may name it.
func (d *decoder) decode(message []byte, place int) (n node, err error) {
	d.place, d.inputs = int32(place), nil
	if err := eachField(message, func(f field) error { return d.setField(&n, f) }); err != nil {
		return n, err
	}
	if n.kind >= sendNode {
		n.communication = &communication{operation: absent, bytes: absent, from: absent, to: absent}
	}
	// The attributes come second, as the type says which of them count.
	err = eachField(message, func(f field) error {
		if f.number != attrField {
			return nil
		}
		a, err := decodeAttribute(f.bytes)
		if err != nil {
			return err
		}
		if err := d.setAttribute(&n, a); err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
		return nil
	})
	return n, err
}

func (d *decoder) setField(n *node, f field) error {
	wire := protowire.VarintType
	switch f.number {
	case idField:
		n.id = f.bits
	case nameField:
		n.name, wire = d.share(f.bytes[:min(len(f.bytes), maxNameBytes)]), protowire.BytesType
	case typeField:
		if n.kind = nodeType(f.bits); f.bits > uint64(collectiveNode) {
			return fmt.Errorf("found the type %d, expected 0 to %d", int64(f.bits), collectiveNode)
		}
	case controlField, dataField:
		return f.eachVarint(func(id uint64) {
			d.dependencies = append(d.dependencies, dependency{id, d.place, f.number == controlField})
		})
	case durationField:
		if n.microseconds = f.bits; f.bits > maxMicroseconds {
			return fmt.Errorf("found a duration of %d µs, expected at most %d", f.bits, maxMicroseconds)
		}
	case inputsField:
		d.inputs, wire = f.bytes, protowire.BytesType
	case attrField:
		wire = protowire.BytesType
	default:
		return nil
	}
	return f.expect(wire)
}

func (d *decoder) share(text []byte) string {
	name, known := d.names[string(text)]
	if !known {
		name = strings.ToValidUTF8(string(text), "\uFFFD")
		d.names[string(text)] = name
	}
	return name
}

func (d *decoder) setAttribute(n *node, a attribute) (err error) {
	var number int64
	switch string(a.name) {
	case "is_cpu_op":
		number, err = a.integer()
		n.onCPU = number != 0
	case "num_ops":
		n.operations = a.amount()
	case "tensor_size":
		n.tensorBytes = a.amount()
	default:
		if n.communication != nil {
			return setCommunication(n, a)
		}
	}
	return err
}

func setCommunication(n *node, a attribute) (err error) {
	var number int64
	switch name, isCollective := string(a.name), n.kind == collectiveNode; {
	case name == "comm_size":
		n.bytes, err = a.whole(maxBytes)
	case name == "comm_type" && isCollective:
		number, err = a.whole(int64(barrier))
		n.operation = commType(number)
	case name == "pg_name" && isCollective:
		n.group, err = a.text()
	case name == "involved_dim" && isCollective:
		n.excludedDims, err = a.falseBits()
	case name == "comm_src" && !isCollective:
		n.from, err = a.whole(maxRanks - 1)
	case name == "comm_dst" && !isCollective:
		n.to, err = a.whole(maxRanks - 1)
	case name == "comm_tag" && !isCollective:
		number, err = a.integer()
		n.tag = uint64(number)
	}
	return err
}

// inputValues returns the values of the last node's inputs.
func (d *decoder) inputValues() (values []byte, err error) {
	err = eachField(d.inputs, func(f field) error {
		if f.number == 1 {
			values = f.bytes
		}
		return nil
	})
	return values, err
}
