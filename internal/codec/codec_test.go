package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"testing"
)

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte{}, uint64(0), int64(0))
	f.Add([]byte("text"), uint64(math.MaxUint64), int64(math.MinInt64))
	f.Add(bytes.Repeat([]byte{0x80}, 128), uint64(128), int64(math.MaxInt64))
	f.Fuzz(func(t *testing.T, b []byte, u uint64, n int64) {
		whole := binary.BigEndian.AppendUint64(append(AppendBytes(nil, b), 7), u)
		whole = binary.AppendVarint(binary.AppendUvarint(whole, u), n)
		for length := range len(whole) + 1 {
			r := Read(whole[:length])
			field, one, fixed, unsigned, signed := r.Bytes(), r.Byte(), r.Uint64(), r.Uvarint(), r.Varint()
			switch {
			case r.More() || cap(field) != len(field):
				t.Fatalf("%x: bytes are left, or a field can grow into the next", whole[:length])
			case length < len(whole):
				if !errors.Is(r.Err(), ErrBroken) || signed != 0 {
					t.Fatalf("%x, cut to %d bytes, gives %d and %v", whole, length, signed, r.Err())
				}
			case r.Err() != nil || !bytes.Equal(field, b) || one != 7 || fixed != u || unsigned != u || signed != n:
				t.Fatalf("%x reads as %x %d %d %d %d: %v", whole, field, one, fixed, unsigned, signed, r.Err())
			}
		}
	})
}

func TestImpossibleLengthsAreBroken(t *testing.T) {
	for _, data := range [][]byte{binary.AppendUvarint(nil, math.MaxUint64), bytes.Repeat([]byte{0xff}, 12)} {
		if r := Read(data); len(r.Bytes()) != 0 || !errors.Is(r.Err(), ErrBroken) {
			t.Errorf("%x gives %v", data, r.Err())
		}
	}
}

func TestTheFirstFailureStays(t *testing.T) {
	r := Read([]byte{1, 2})
	if r.Fail(nil); r.Byte() != 1 || !bytes.Equal(r.Rest(), []byte{2}) {
		t.Error("a nil failure stopped the reader")
	}
	if r.Fail(io.ErrClosedPipe); r.Byte() != 0 || !errors.Is(r.Err(), io.ErrClosedPipe) {
		t.Errorf("the reader went on, or its error became %v", r.Err())
	}
}
