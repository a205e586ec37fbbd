package format

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/record"
)

// JSON is the default format of values.
var JSON Codec = jsonCodec{}

var errEmpty = errors.New("the value is empty, which is neither JSON nor a tombstone")

type jsonCodec struct{}

func (jsonCodec) String() string { return "json" }

func (jsonCodec) Structured() bool { return true }

func (jsonCodec) NewDecoder(c DecoderConfig) Decoder {
	return &jsonDecoder{part: c.Part, scanner: record.NewScanner(c.Reads)}
}

func (jsonCodec) NewEncoder(EncoderConfig) Encoder { return &jsonEncoder{} }

type jsonDecoder struct {
	part    Part
	scanner *record.Scanner
}

func (d *jsonDecoder) Decode(b []byte, r *record.Record) error {
	if err := d.scanner.Scan(record.String(b), r); err != nil {
		return d.explain(b, err)
	}
	return nil
}

func (d *jsonDecoder) Value(b []byte, m *record.Meta) (record.Value, error) {
	v, err := record.ParseJSON(record.String(b), m.Arena)
	if err != nil {
		return record.Value{}, d.explain(b, err)
	}
	return v, nil
}

// explain adds to a syntax error what b may be instead.
func (d *jsonDecoder) explain(b []byte, err error) error {
	id, _, framed := Unframe(b)
	switch {
	case framed:
		return fmt.Errorf("it looks like framed Avro with schema id %d, not JSON; set %sformat: avro", id, d.part)
	case d.part == Keys:
		return fmt.Errorf("%w; where keys are plain text, remove key_format: json", err)
	case len(b) == 0:
		return errEmpty
	}
	return err
}

type jsonEncoder struct{}

func (*jsonEncoder) AppendValue(dst []byte, r *record.Record) ([]byte, error) {
	return r.AppendJSON(dst), nil
}

// AppendKey leaves out white space, since a key's bytes choose its partition.
func (*jsonEncoder) AppendKey(dst []byte, key record.Value, _ *record.Arena) ([]byte, error) {
	if key.Kind() == record.Text || key.IsNull() {
		return key.AppendJSON(dst), nil
	}
	return key.AppendText(dst), nil
}

// LooksLikeJSON reports whether bytes that another codec could not read were probably written as JSON.
func LooksLikeJSON(b []byte) bool {
	b = bytes.TrimLeft(bytes.TrimPrefix(b, []byte("\ufeff")), " \t\r\n")
	return bytes.HasPrefix(b, []byte(`{"`)) || json.Valid(b)
}
