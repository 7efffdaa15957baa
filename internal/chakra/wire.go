package chakra

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// field is one field of a protobuf message.
type field struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64 // of a varint or a number of fixed size
	bytes  []byte // of a field with a length
}

// eachField stops at the first error, its own or that of take.
func eachField(message []byte, take func(field) error) error {
	for len(message) > 0 {
		number, wire, length := protowire.ConsumeTag(message)
		if length < 0 {
			return errMalformed
		}
		f, value := field{number: number, wire: wire}, message[length:]
		switch wire {
		case protowire.VarintType:
			f.bits, length = protowire.ConsumeVarint(value)
		case protowire.Fixed64Type:
			f.bits, length = protowire.ConsumeFixed64(value)
		case protowire.Fixed32Type:
			var bits uint32
			bits, length = protowire.ConsumeFixed32(value)
			f.bits = uint64(bits)
		case protowire.BytesType:
			f.bytes, length = protowire.ConsumeBytes(value)
		default:
			return errMalformed // proto3 has no groups
		}
		if length < 0 {
			return errMalformed
		}
		if err := take(f); err != nil {
			return err
		}
		message = value[length:]
	}
	return nil
}

var errMalformed = errors.New("not a valid protobuf message")

func (f field) expect(wire protowire.Type) error {
	if f.wire != wire {
		return fmt.Errorf("field %d has the wire type %d, expected %d as in Chakra's schema", f.number, f.wire, wire)
	}
	return nil
}

// eachVarint takes a repeated field, packed or not.
func (f field) eachVarint(take func(uint64)) error {
	if f.wire != protowire.BytesType {
		take(f.bits)
		return f.expect(protowire.VarintType)
	}
	for packed := f.bytes; len(packed) > 0; {
		value, length := protowire.ConsumeVarint(packed)
		if length < 0 {
			return errMalformed
		}
		take(value)
		packed = packed[length:]
	}
	return nil
}

// The fields of AttributeProto. The number after each value's is that of its list.
const (
	attributeName = 1
	doubleValue   = 3
	floatValue    = 5
	int32Value    = 7
	int64Value    = 9
	uint32Value   = 11
	uint64Value   = 13
	sint32Value   = 15
	sint64Value   = 17
	fixed32Value  = 19
	fixed64Value  = 21
	sfixed32Value = 23
	sfixed64Value = 25
	boolValue     = 27
	stringValue   = 29
	bytesValue    = 31
)

// attribute is a name with a value, which is zero if its field has the number 0.
type attribute struct {
	name  []byte
	value field
}

func decodeAttribute(message []byte) (a attribute, err error) {
	err = eachField(message, func(f field) error {
		if f.number == attributeName {
			a.name = f.bytes
			return f.expect(protowire.BytesType)
		} else if f.number >= doubleValue && f.number <= bytesValue+1 {
			a.value = f
		}
		return nil
	})
	return a, err
}

// integer takes any integer type, and a bool. An unsigned one beyond 63 bits comes out negative.
func (a attribute) integer() (int64, error) {
	switch v := a.value; v.number {
	case 0:
		return 0, nil
	case int32Value:
		return int64(int32(v.bits)), v.expect(protowire.VarintType)
	case int64Value, uint32Value, uint64Value, boolValue:
		return int64(v.bits), v.expect(protowire.VarintType)
	case sint32Value, sint64Value:
		return protowire.DecodeZigZag(v.bits), v.expect(protowire.VarintType)
	case fixed32Value:
		return int64(v.bits), v.expect(protowire.Fixed32Type)
	case sfixed32Value:
		return int64(int32(v.bits)), v.expect(protowire.Fixed32Type)
	case fixed64Value, sfixed64Value:
		return int64(v.bits), v.expect(protowire.Fixed64Type)
	default:
		return 0, errors.New("found a value of another type, expected an integer")
	}
}

func (a attribute) whole(most int64) (int64, error) {
	n, err := a.integer()
	if err == nil && (n < 0 || n > most) {
		return 0, fmt.Errorf("found %d, expected 0 to %d", n, most)
	}
	return n, err
}

// amount takes any number, and one that is negative or not finite for none: only a
// roofline reads these, and should not keep other runs from a trace.
func (a attribute) amount() float64 {
	n, _ := a.integer()
	x := float64(n)
	if v := a.value; v.number == doubleValue {
		x = math.Float64frombits(v.bits)
	} else if v.number == floatValue {
		x = float64(math.Float32frombits(uint32(v.bits)))
	}
	if x > 0 && !math.IsInf(x, 1) {
		return x
	}
	return 0
}

// text also takes an integer, as its digits.
func (a attribute) text() (string, error) {
	if v := a.value; v.number == stringValue || v.number == bytesValue {
		return strings.TrimSpace(string(v.bytes)), v.expect(protowire.BytesType)
	}
	n, err := a.integer()
	if err != nil {
		return "", errors.New("found a value of another type, expected a string")
	}
	return fmt.Sprint(n), nil
}

// falseBits has a bit for each of the first 64 entries of a list of bools that is false.
func (a attribute) falseBits() (bits uint64, err error) {
	switch a.value.number - 1 {
	case -1:
		return 0, nil
	case boolValue, int32Value, int64Value, uint32Value, uint64Value:
	default:
		return 0, errors.New("found a value of another type, expected a list of bools")
	}
	next := uint64(1)
	err = eachField(a.value.bytes, func(f field) error {
		if f.number != 1 {
			return nil
		}
		return f.eachVarint(func(value uint64) {
			if value == 0 {
				bits |= next
			}
			next <<= 1
		})
	})
	return bits, errors.Join(a.value.expect(protowire.BytesType), err)
}
