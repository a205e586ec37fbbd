package task

import (
	"reflect"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

// These bytes stand in shuffle topics.
var traces = map[string]deadLetter{
	"\x02in\x03\x0a\x00\x03{}\x01h\x01\x01n\x00": {topic: "in", partition: 3, Message: record.Message{
		Offset: 5, Value: []byte("{}"), Headers: []record.Header{{Name: "h", Value: []byte{}}, {Name: "n"}},
	}},
	"\x00\x00\x00\x01\x00": {Message: record.Message{Key: []byte{}}},
}

func TestTraceKeepsNullApartFromEmpty(t *testing.T) {
	for golden, want := range traces {
		if got := want.appendTrace(nil); string(got) != golden {
			t.Errorf("wrote %q, want %q", got, golden)
		}
		var got deadLetter
		if err := got.readTrace([]byte(golden)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads as %+v: %v", golden, got, err)
		}
		if new(deadLetter).readTrace([]byte(golden[:len(golden)-1])) == nil {
			t.Errorf("%q is read without its last byte", golden)
		}
	}
}

func TestHugeTraceIsCutAndRemembersItsLength(t *testing.T) {
	huge := deadLetter{Message: record.Message{Key: make([]byte, 5000), Value: make([]byte, 4_000_000), Headers: []record.Header{{Name: "h"}}}}
	var got deadLetter
	if err := got.readTrace(huge.appendTrace(nil)); err != nil {
		t.Fatal(err)
	}
	got.cut() // as when it is posted
	want := record.Message{Key: make([]byte, cutBytes), Value: make([]byte, cutBytes), Headers: []record.Header{{Name: cutHeader, Value: []byte("4000000")}}}
	if !reflect.DeepEqual(got.Message, want) {
		t.Errorf("%d and %d bytes are left, with %q", len(got.Key), len(got.Value), got.Headers)
	}
}

func FuzzReadTrace(f *testing.F) {
	for golden := range traces {
		f.Add([]byte(golden))
	}
	f.Fuzz(func(t *testing.T, trace []byte) {
		var first, second deadLetter
		if first.readTrace(trace) != nil {
			return
		}
		if err := second.readTrace(first.appendTrace(nil)); err != nil || !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v became %+v: %v", first, second, err)
		}
	})
}
