package rebalance

import (
	"encoding"
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
)

const (
	goldenMember     = "01" + "026931" + "01" + "02" + "00016106" + "01026262d804" + "02" + "0006d00f0001" + "00000a0e00"
	goldenAssignment = "01" + "01" + "02" + "00016100" + "0002" + "01" + "0102626204" + "01" + "0006" + "00"
)

type message interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func unhex(tb testing.TB, s string) []byte {
	data, err := hex.DecodeString(s)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestEncoding(t *testing.T) {
	for golden, c := range map[string]struct{ want, got message }{
		goldenMember: {&Member{
			Instance: "i1", Leaving: true, Owns: []Task{{"a", 3}, {"bb", 300}},
			Copies: []Copy{{Task{"a", 3}, 1000, 0, true}, {Task{"a", 0}, 5, 7, false}},
		}, &Member{}},
		goldenAssignment: {&Assignment{
			Run: []Task{{"a", 0}, {"a", 1}}, Standby: []Task{{"bb", 2}}, Warm: []Task{{"a", 3}}, Again: true,
		}, &Assignment{}},
	} {
		if data, err := c.want.MarshalBinary(); err != nil || hex.EncodeToString(data) != golden {
			t.Errorf("encoded as %x, %v; want %s", data, err, golden)
		}
		for _, laterFields := range []string{"", "ff0102"} {
			if err := c.got.UnmarshalBinary(unhex(t, golden+laterFields)); err != nil || !reflect.DeepEqual(c.got, c.want) {
				t.Errorf("decoded as %v, %v; want %v", c.got, err, c.want)
			}
		}
		data := unhex(t, golden)
		for n := range data {
			if err := c.got.UnmarshalBinary(data[:n]); err == nil || !reflect.DeepEqual(c.got, c.want) {
				t.Errorf("the first %d bytes gave %v, %v; want an error and no change", n, c.got, err)
			}
		}
		data[0]++
		if err := c.got.UnmarshalBinary(data); err == nil || !strings.Contains(err.Error(), "version 2, newer than version 1") {
			t.Errorf("a newer version gave %v", err)
		}
	}
}

func TestMalformedAssignmentsAreRefused(t *testing.T) {
	for name, data := range map[string]string{
		"version 0":            "000000000000",
		"count beyond the end": "0100ffffffffffffffff7f",
		"segment never named":  "0100010500000000",
		"partition too large":  "010001000161ffffffff7f000000",
	} {
		if err := new(Assignment).UnmarshalBinary(unhex(t, data)); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestTaskString(t *testing.T) {
	if got := (Task{"orders", 3}).String(); got != "orders/3" {
		t.Errorf("got %q", got)
	}
}

// roundTrip checks that whatever decodes survives being encoded and decoded again.
func roundTrip(t *testing.T, data []byte, first, second message) {
	if first.UnmarshalBinary(data) != nil {
		return
	}
	data, err := first.MarshalBinary()
	if err != nil {
		t.Fatal(err)
	}
	if err := second.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(first, second) {
		t.Fatalf("%v came back as %v, %v", first, second, err)
	}
}

func FuzzMember(f *testing.F) {
	f.Add(unhex(f, goldenMember))
	f.Fuzz(func(t *testing.T, data []byte) { roundTrip(t, data, &Member{}, &Member{}) })
}

func FuzzAssignment(f *testing.F) {
	f.Add(unhex(f, goldenAssignment))
	f.Fuzz(func(t *testing.T, data []byte) { roundTrip(t, data, &Assignment{}, &Assignment{}) })
}
