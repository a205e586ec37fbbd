package format

import "encoding/binary"

// FrameBytes is the length of Confluent's framing: a zero, and the schema's id in four bytes.
const FrameBytes = 5

// AppendFrame appends what stands before a framed body.
func AppendFrame(dst []byte, id int32) []byte {
	return binary.BigEndian.AppendUint32(append(dst, 0), uint32(id))
}

// Unframe splits framed data into its schema's id and its body. ok is false where b has no frame.
func Unframe(b []byte) (id int32, body []byte, ok bool) {
	if len(b) < FrameBytes || b[0] != 0 {
		return 0, nil, false
	}
	return int32(binary.BigEndian.Uint32(b[1:])), b[FrameBytes:], true
}
