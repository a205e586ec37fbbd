package avro

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
)

// Confluent's clients put a value behind their frame in Avro's encoding, with one exception: where the whole schema is
// bytes, with or without a logical type, they leave out the length. These methods convert between the forms.

// fromFramed returns Avro's encoding of what stood behind a frame. It aliases body or a.
func (s *Schema) fromFramed(body []byte, a *record.Arena) []byte {
	if s.root.base != tBytes {
		return body
	}
	sized := binary.AppendVarint(a.Buffer(), int64(len(body)))
	return record.Bytes(a.Keep(append(sized, body...)))
}

// toFramed returns the part of a valid encoding that goes behind a frame.
func (s *Schema) toFramed(encoded []byte) []byte {
	if s.root.base != tBytes {
		return encoded
	}
	_, lengthBytes := binary.Varint(encoded)
	return encoded[lengthBytes:]
}

// AppendFramed implements format.Schema.
func (s *Schema) AppendFramed(dst []byte, id int32, encoded []byte) []byte {
	return append(format.AppendFrame(dst, id), s.toFramed(encoded)...)
}
