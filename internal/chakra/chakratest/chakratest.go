// Package chakratest writes Chakra traces for tests.
package chakratest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types of node.
const (
	MetadataType   = 1
	LoadType       = 2
	ComputeType    = 4
	SendType       = 5
	ReceiveType    = 6
	CollectiveType = 7
)

// The values of comm_type.
const (
	AllReduce     = 0
	Reduce        = 1
	AllGather     = 2
	Broadcast     = 5
	AllToAll      = 6
	ReduceScatter = 7
	Barrier       = 9
)

// Node is one node of a trace.
type Node struct {
	ID            uint64
	Name          string
	Type          uint64
	Control, Data []uint64
	Microseconds  uint64
	Inputs        string   // their values
	Attributes    [][]byte // encoded
}

// Compute returns a node of the GPU.
func Compute(id, microseconds uint64) Node {
	return Node{ID: id, Name: "compute", Type: ComputeType, Microseconds: microseconds}
}

// Collective returns one on all ranks.
func Collective(id uint64, commType, bytes int64) Node {
	return Node{ID: id, Name: "collective", Type: CollectiveType}.With(Int("comm_type", commType), Int("comm_size", bytes))
}

// Send returns the sender's node of a message with the tag 0.
func Send(id uint64, to int, bytes int64) Node {
	return Node{ID: id, Name: "send", Type: SendType}.With(Int("comm_dst", int64(to)), Int("comm_size", bytes))
}

// Receive returns the receiver's.
func Receive(id uint64, from int, bytes int64) Node {
	return Node{ID: id, Name: "receive", Type: ReceiveType}.With(Int("comm_src", int64(from)), Int("comm_size", bytes))
}

// After returns the node with further data dependencies.
func (n Node) After(ids ...uint64) Node {
	n.Data = slices.Concat(n.Data, ids)
	return n
}

// With returns the node with further attributes.
func (n Node) With(attributes ...[]byte) Node {
	n.Attributes = slices.Concat(n.Attributes, attributes)
	return n
}

// Varint returns a field of that wire type.
func Varint(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

// Bytes returns a field with a length.
func Bytes(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// Attribute gives a name to the field of a value.
func Attribute(name string, value []byte) []byte { return append(Bytes(1, []byte(name)), value...) }

// Int returns an attribute of the type int64.
func Int(name string, value int64) []byte { return Attribute(name, Varint(9, uint64(value))) }

// Group returns the attribute pg_name.
func Group(name string) []byte { return Attribute("pg_name", Bytes(29, []byte(name))) }

// OnCPU returns the attribute is_cpu_op.
func OnCPU() []byte { return Attribute("is_cpu_op", Varint(27, 1)) }

// Involved returns the attribute involved_dim.
func Involved(dims ...bool) []byte {
	var packed []byte
	for _, involved := range dims {
		packed = protowire.AppendVarint(packed, protowire.EncodeBool(involved))
	}
	return Attribute("involved_dim", Bytes(28, Bytes(1, packed)))
}

// Encode returns one rank's file. It packs the data dependencies, and not the others.
func Encode(nodes ...Node) []byte {
	file := protowire.AppendBytes(nil, Bytes(1, []byte("1.0.0")))
	for _, n := range nodes {
		var data []byte
		for _, id := range n.Data {
			data = protowire.AppendVarint(data, id)
		}
		message := slices.Concat(Varint(1, n.ID), Bytes(2, []byte(n.Name)), Varint(3, n.Type), Bytes(5, data), Varint(7, n.Microseconds), Bytes(8, Bytes(1, []byte(n.Inputs))))
		for _, id := range n.Control {
			message = append(message, Varint(4, id)...)
		}
		for _, attribute := range n.Attributes {
			message = append(message, Bytes(10, attribute)...)
		}
		file = protowire.AppendBytes(file, message)
	}
	return file
}

// Write writes the file of each rank, and makes their folder.
func Write(prefix string, ranks ...[]Node) error {
	err := os.MkdirAll(filepath.Dir(prefix), 0o777)
	for rank := 0; err == nil && rank < len(ranks); rank++ {
		err = os.WriteFile(fmt.Sprintf("%s.%d.et", prefix, rank), Encode(ranks[rank]...), 0o666)
	}
	return err
}
