package format

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/record"
)

// Text is the default format of keys. It writes text as it is, and anything else as JSON.
var Text Codec = textCodec{}

var errNullText = errors.New("text cannot hold a null")

type textCodec struct{}

func (textCodec) String() string { return "text" }

func (textCodec) Structured() bool { return false }

func (textCodec) NewDecoder(c DecoderConfig) Decoder { return &textDecoder{reads: c.Reads} }

func (textCodec) NewEncoder(EncoderConfig) Encoder { return &textEncoder{} }

type textDecoder struct{ reads []*record.Field }

func (d *textDecoder) Decode(b []byte, r *record.Record) error {
	if !utf8.Valid(b) {
		return notUTF8(b)
	}
	clearColumns(d.reads, r)
	r.Body = record.OfText(record.String(b))
	return nil
}

// Value takes any bytes, so that binary keys pass through.
func (*textDecoder) Value(b []byte, _ *record.Meta) (record.Value, error) {
	return record.OfText(record.String(b)), nil
}

func notUTF8(b []byte) error {
	i := 0
	for {
		r, size := utf8.DecodeRune(b[i:])
		if r == utf8.RuneError && size == 1 {
			return fmt.Errorf("invalid text at byte %d: 0x%02x is not valid UTF-8", i+1, b[i])
		}
		i += size
	}
}

type textEncoder struct{}

func (textEncoder) AppendValue(dst []byte, r *record.Record) ([]byte, error) {
	if text, ok := r.Text(); ok {
		return append(dst, text...), nil
	}
	return r.AppendJSON(dst), nil
}

func (textEncoder) AppendKey(dst []byte, key record.Value, _ *record.Arena) ([]byte, error) {
	if key.IsNull() {
		return dst, errNullText
	}
	return key.AppendText(dst), nil
}
