package input

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/trial"
)

func lines(text string) ([]string, error) {
	var all []string
	err := eachLine("f", strings.NewReader(text), func(line []byte) error {
		all = append(all, string(line))
		return nil
	})
	return all, err
}

func TestLineLimitLeavesOutMarkAndEnding(t *testing.T) {
	longest := strings.Repeat("x", record.MaxBytes)
	if got, err := lines(byteOrderMark + longest + "\r\ny"); err != nil || !slices.Equal(got, []string{longest, "y"}) {
		t.Errorf("got %d lines, %v", len(got), err)
	}
	if _, err := lines("\n" + longest + "x"); !errors.Is(err, errLongLine) || !strings.HasPrefix(err.Error(), "f:2: ") {
		t.Errorf("got %v", err)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return copy(p, strings.Repeat("x", len(p))), nil
}

func TestEndlessLineIsRefusedAtTheLimit(t *testing.T) {
	var r endless
	if err := eachLine("f", &r, nil); !errors.Is(err, errLongLine) || r.read > record.MaxBytes+1<<20 {
		t.Errorf("got %v after %d bytes", err, r.read)
	}
}

func TestReadErrorIsNoEnd(t *testing.T) {
	broken := errors.New("broken")
	if err := eachLine("f", iotest.ErrReader(broken), nil); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestUTF16IsRefused(t *testing.T) {
	for _, text := range []string{"\xff\xfe{\x00", "\xfe\xff\x00{", "{\x00}\x00\n\x00", "\x00{\x00}"} {
		if _, err := lines(text); err == nil || !strings.Contains(err.Error(), "UTF-16") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

// FuzzLines checks that a file reads the same with a byte-order mark, CRLF, blank lines and no last newline.
func FuzzLines(f *testing.F) {
	f.Add("{\"a\":1}\n\n  \n b \nc")
	f.Fuzz(func(t *testing.T, text string) {
		clean, err := lines(text + "\n")
		if err != nil || strings.ContainsAny(text, "\r\x00\ufeff") {
			return
		}
		dirty, err := lines(byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n \t\r\n\n"))
		if err != nil || !slices.Equal(dirty, clean) {
			t.Fatalf("got %q, %v; want %q", dirty, err, clean)
		}
	})
}

func TestLoadPlacesRecords(t *testing.T) {
	var got []string
	loader := Loader{
		Sources:    []Source{{Name: "a", Topic: "b"}, {Name: "b", Topic: "c"}, {Name: "lines", Topic: "text", Text: true}},
		Partitions: 3,
		Write:      func(r *kgo.Record) { got = append(got, fmt.Sprintf("%s/%d %s", r.Topic, r.Partition, r.Value)) },
	}
	for i := range loader.Sources {
		loader.Sources[i].Producer = &trial.Producer{}
	}
	load := func(topic, text string) {
		loader.Stdin = strings.NewReader(text)
		if _, err := loader.Load(File{topic, stdinPath}); err != nil {
			t.Fatal(err)
		}
	}
	load("a", "1\n2\n")
	load("c", "3\n")
	load("b", "4\n5\n") // a topic wins over a source's name, and the round-robin goes on where it stopped
	load("", `{"topic":"c","value":"x"}
		{"topic":"lines","value":"x"}
		{"topic":"lines","raw":"\"x\""}
		{"topic":"c","key":"abc","partition":1,"value":6}`)
	want := []string{"b/0 1", "b/1 2", "c/0 3", "b/2 4", "b/0 5", `c/0 "x"`, "text/0 x", `text/0 "x"`, "c/1 6"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}

	// Kafka's murmur2 of "abc" is 479470107.
	got = nil
	loader.Partitions = 1000
	load("", `{"topic":"c","key":"abc","value":7}`)
	if !slices.Equal(got, []string{"c/107 7"}) {
		t.Errorf("got %q, want the key's partition", got)
	}
}
