package input

import (
	"bytes"
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/trial"
)

const priced = `{"type":"record","name":"P","fields":[{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}}]}`

// pricesFile has the prices 0.01 and -0.02, each in a block of its own.
func pricesFile(t testing.TB, compression string) []byte {
	var file bytes.Buffer
	w, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: priced, CompressionName: compression})
	if err != nil {
		t.Fatal(err)
	}
	for _, cents := range []int64{1, -2} {
		if err := w.Append([]any{map[string]any{"price": big.NewRat(cents, 100)}}); err != nil {
			t.Fatal(err)
		}
	}
	return file.Bytes()
}

func loadInto(t *testing.T, in format.Input, file []byte) (values []string, err error) {
	outside, err := trial.New(&graph.Graph{Sources: []*graph.Source{{Topic: "t", Incoming: format.Incoming{Values: in}}}}, trial.Supplied{}, new(format.Catalog).Register)
	if err != nil {
		t.Fatal(err)
	}
	loader := Loader{
		Sources: []Source{{Topic: "t", Producer: outside.Producer("t")}}, Partitions: 1, Stdin: bytes.NewReader(file),
		Write: func(r *kgo.Record) { values = append(values, string(r.Value)) },
	}
	_, err = loader.Load(File{"t", stdinPath})
	return values, err
}

func TestContainerIsLoadedInTheFormatOfItsSource(t *testing.T) {
	bare := func(text string) format.Input {
		schema, err := avro.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		return format.Input{Codec: avro.Codec, Schema: schema}
	}
	for _, c := range []struct {
		compression string
		in          format.Input
		want        []string
	}{
		{"null", format.Input{Codec: format.JSON}, []string{`{"price":0.01}`, `{"price":-0.02}`}},
		{"deflate", format.Input{Codec: avro.Codec}, []string{"\x00\x00\x00\x00\x01\x02\x01", "\x00\x00\x00\x00\x01\x02\xfe"}},
		{"snappy", bare(priced), []string{"\x02\x01", "\x02\xfe"}},
		{"null", bare(strings.Replace(priced, `"scale":2`, `"scale":3`, 1)), []string{"\x02\x0a", "\x02\xec"}},
	} {
		if got, err := loadInto(t, c.in, pricesFile(t, c.compression)); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("got %q, %v; want %q", got, err, c.want)
		}
	}
}

func TestContainerCutShortIsAnError(t *testing.T) {
	const block = 1 + 1 + 2 + 16 // count, size, value and marker
	whole := pricesFile(t, "null")
	for size := len("Obj\x01"); size < len(whole); size++ {
		between := size == len(whole)-block || size == len(whole)-2*block
		if got, err := loadInto(t, format.Input{Codec: format.JSON}, whole[:size]); (err == nil) != between {
			t.Errorf("%d of %d bytes give %q, %v", size, len(whole), got, err)
		}
	}
}

func FuzzContainer(f *testing.F) {
	for _, compression := range []string{"null", "deflate", "snappy"} {
		f.Add(pricesFile(f, compression)[len(containerMagic):])
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		values, _ := loadInto(t, format.Input{Codec: format.JSON}, append([]byte(containerMagic), rest...))
		for _, value := range values {
			if !json.Valid([]byte(value)) {
				t.Errorf("%q is no JSON", value)
			}
		}
	})
}
