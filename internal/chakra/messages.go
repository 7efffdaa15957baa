package chakra

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// messages reads the messages of one file, each of which follows its length.
type messages struct {
	source    *bufio.Reader
	readBytes int64 // after gunzip
	last      []byte
}

var errTruncated = errors.New("the file ends within a message: it was cut short, or is no Chakra trace")

// open goes by the content, where gzip's first bytes could begin no GlobalMetadata.
func (m *messages) open(file io.Reader) error {
	m.source, m.readBytes = bufio.NewReaderSize(file, 64<<10), 0
	if head, _ := m.source.Peek(2); bytes.Equal(head, []byte{0x1f, 0x8b}) { // next meets any error again
		unpacked, err := gzip.NewReader(m.source)
		if err != nil {
			return asTruncation(err)
		}
		m.source = bufio.NewReaderSize(unpacked, 64<<10)
	}
	return nil
}

// next returns io.EOF at the end. A message is valid until the next.
func (m *messages) next() ([]byte, error) {
	head, err := m.source.Peek(binary.MaxVarintLen64)
	if len(head) == 0 && errors.Is(err, io.EOF) {
		return nil, io.EOF
	}
	length, headBytes := protowire.ConsumeVarint(head)
	switch {
	case headBytes < 0 && err != nil:
		return nil, asTruncation(err)
	case headBytes < 0:
		return nil, errMalformed
	case length > maxMessageBytes:
		return nil, fmt.Errorf("found a message of %d bytes, over the limit of %d MiB", length, maxMessageBytes>>20)
	}
	if m.readBytes += int64(headBytes) + int64(length); m.readBytes > MaxFileBytes {
		return nil, errFileTooLarge
	}
	m.last = slices.Grow(m.last[:0], headBytes+int(length))[:headBytes+int(length)]
	_, err = io.ReadFull(m.source, m.last)
	return m.last[headBytes:], asTruncation(err)
}

var errFileTooLarge = fmt.Errorf("the file, unpacked, is larger than the limit of %d MiB", MaxFileBytes>>20)

func asTruncation(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}
