package debezium_test

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/record"
)

const (
	money    = `"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	day      = `"type":"int32","name":"io.debezium.time.Date"`
	variable = `"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`
)

// wrapped is the insert of a row whose column x has a type, between two plain columns.
func wrapped(kind, x string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"id","type":"int32"},{"field":"x",` + kind +
		`},{"field":"note","type":"string"}]},{"field":"op","type":"string"}]},"payload":{"after":{"id":1,"x":` + x + `,"note":"a\"b"},"op":"c"}}`
}

func parse(t testing.TB, text string, a *record.Arena) record.Value {
	t.Helper()
	v, err := record.ParseJSON(text, a)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// shown describes a result, with d after each decimal, and ! before an error.
func shown(v record.Value, err error) string {
	if err != nil {
		return "!" + err.Error()
	}
	return strings.ReplaceAll(string(v.AppendTyped(nil)), "\x01", "d")
}

func agrees(got, want string) bool {
	return got == want || want[0] == '!' && got[0] == '!' && strings.Contains(got, want[1:])
}

var events = [][2]string{
	{`{"op":"c","before":null,"after":{"id":1,"price":"B88="}}`, `{"id":1,"price":"B88="}`},
	{`{"op":"r","after":{}}`, `{}`},
	{`{"before":{"id":1},"after":{"id":2},"op":"u"}`, `{"id":2}`},
	{`{"schema":null,"payload":{"op":"u","after":{"id":2}}}`, `{"id":2}`},
	{`{"op":"c","after":"{\"_id\": {\"$oid\": \"a1\"}}"}`, `{"_id": {"$oid": "a1"}}`},
	{`{"op":"d","before":{"id":1},"after":null}`, `deleted`},
	{`{"schema":{"type":"struct"},"payload":{"op":"d"}}`, `deleted`},
	{`{"schema":null,"payload":null}`, `deleted`},
	{`null`, `deleted`},
	{`{"op":"t"}`, `!truncate`},
	{`{"op":"m","message":{}}`, `!logical decoding message`},
	{`{"op":"x"}`, `!op "x"`},
	{`{"op":"u","after":null}`, `!no row in "after"`},
	{`{"op":"u","after":"{"}`, `!no document`},
	{`{"op":"u","after":"[]"}`, `!of type list`},
	{`{"ts_ms":1}`, `!heartbeat`},
	{`{"schema":{},"payload":{"ddl":"DROP TABLE t"}}`, `!schema change`},
	{`{"status":"BEGIN","id":"7","event_count":null}`, `!transaction boundary`},
	{`{"id":1,"status":"paid"}`, `!remove unwrap`},
	{`[1]`, `!of type list`},
}

func TestEvents(t *testing.T) {
	var u debezium.Unwrapper
	var a record.Arena
	for _, c := range events {
		row, deleted, err := u.Row(parse(t, c[0], &a), &a)
		got := shown(row, err)
		if deleted {
			got = "deleted"
		}
		if !agrees(got, c[1]) {
			t.Errorf("%s gives %s, want %s", c[0], got, c[1])
		}
	}
}

var columns = [][3]string{
	{money, `"B88="`, `19.99d`},
	{money, `"/w=="`, `-0.01d`},
	{money, `"AA=="`, `0.00d`},
	{money, `"/wAAAAAAAAAA"`, `-184467440737095516.16d`},
	{money, `19.9`, `19.90d`},
	{money, `20`, `20.00d`},
	{money, `12345678901234567890.12`, `12345678901234567890.12d`},
	{money, `null`, `null`},
	{money, `"19.99"`, `!column x: the schema has a decimal, and the text "19.99"`},
	{money, `""`, `!no number in Base64`},
	{money, `"` + strings.Repeat("AAAA", 200) + `"`, `!longer than 416 bytes`},
	{strings.Replace(money, `"2"`, `"2000000000"`, 1), `"AA=="`, `!has the scale 2000000000`},
	{variable, `{"scale":3,"value":"B88="}`, `1.999d`},
	{variable, `{"scale":-2,"value":"Bw=="}`, `700d`},
	{variable, `{"scale":1e9,"value":"Bw=="}`, `!scale must be`},
	{day, `19753`, `"2024-01-31"`},
	{day, `"today"`, `!the schema has a date, and the value is of type text`},
	{day, `1706693400123`, `!out of range`},
	{`"name":"io.debezium.time.MicroTime"`, `-3020399000000`, `"-838:59:59.000000"`},
	{`"name":"io.debezium.time.MicroTimestamp"`, `1706693400123456`, `1706693400123.456d`},
	{`"type":"string","name":"io.debezium.time.ZonedTimestamp"`, `"2024-01-31T09:30:00Z"`, `"2024-01-31T09:30:00Z"`},
	{`"type":"array","items":{` + money + `}`, `["AQ==", null]`, `[0.01d,null]`},
	{`"type":"array","items":{"type":"struct","fields":[{"field":"on",` + day + `}]}`, `[{"z":1,"on":0}]`, `[{"z":1,"on":"1970-01-01"}]`},
	{`"type":"array","items":{"type":"struct","fields":[{"field":"on",` + day + `}]}`, `[{},{"on":true}]`, `!column x[1].on:`},
	{`"type":"map","keys":{"type":"string"},"values":{` + money + `}`, `{"k":"AQ=="}`, `{"k":0.01d}`},
	{`"type":"map","keys":{` + day + `},"values":{` + money + `}`, `[[1,"AQ=="]]`, `[["1970-01-02",0.01d]]`},
	{strings.Repeat(`"type":"array","items":{`, 70) + strings.Repeat(`}`, 70), `[]`, `!nested more than 64`},
}

func TestColumns(t *testing.T) {
	var u debezium.Unwrapper
	var a record.Arena
	for _, c := range columns {
		row, _, err := u.Row(parse(t, wrapped(c[0], c[1]), &a), &a)
		want := c[2]
		if want[0] != '!' {
			want = `{"id":1,"x":` + want + `,"note":"a\"b"}`
		}
		if got := shown(row, err); !agrees(got, want) {
			t.Errorf("%.80s as %.80s gives %s, want %s", c[1], c[0], got, want)
		}
	}
}

func TestKeys(t *testing.T) {
	var u debezium.Unwrapper
	var a record.Arena
	dated := `{"schema":{"type":"struct","fields":[{"field":"on",` + day + `}]},"payload":`
	for key, want := range map[string]string{
		`{"id":7}`: `7`, `7`: `7`, `null`: `null`, `{}`: `{}`, `{"a":1,"b":2}`: `{"a":1,"b":2}`,
		`{"schema":"public","payload":1}`:             `{"schema":"public","payload":1}`,
		`{"schema":null,"payload":{"id":"k"}}`:        `"k"`,
		`{"schema":{` + money + `},"payload":"AQ=="}`: `0.01d`,
		dated + `{"on":0}}`:                           `"1970-01-01"`,
		dated + `{"n":1,"on":0}}`:                     `{"n":1,"on":"1970-01-01"}`,
		dated + `null}`:                               `null`,
		dated + `{"on":[]}}`:                          `!column on:`,
	} {
		value, _, err := u.Key(parse(t, key, &a), &a)
		if got := shown(value, err); !agrees(got, want) {
			t.Errorf("%s gives %s, want %s", key, got, want)
		}
	}
}

// A topology must not notice a change of the connector's converter.
func TestTypesAreReadAsInAvro(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var u debezium.Unwrapper
	var a record.Arena
	for name, base := range map[string]string{
		"Date": "int", "Time": "int", "MicroTime": "long", "NanoTime": "long", "Timestamp": "long", "MicroTimestamp": "long", "NanoTimestamp": "long",
		"Decimal": "bytes",
	} {
		name = "io.debezium.time." + name
		if base == "bytes" {
			name = "org.apache.kafka.connect.data.Decimal"
		}
		schema, err := avro.Parse(fmt.Sprintf(`{"type":%q,"connect.name":%q,"connect.parameters":{"scale":"4"}}`, base, name))
		if err != nil {
			t.Fatal(err)
		}
		reading, err := avro.Resolve(schema, nil, true)
		if err != nil {
			t.Fatal(err)
		}
		numbers := []int64{0, -1, -719162, -719163, -719529, 2932896, 2932897, math.MaxInt64, math.MinInt64, math.MaxInt32, math.MinInt32}
		for range 300 {
			numbers = append(numbers, int64(random.Uint64())>>random.IntN(64))
		}
		for _, n := range numbers {
			if base == "int" {
				n = int64(int32(n))
			}
			json := fmt.Sprint(n)
			encoded := binary.AppendVarint(nil, n)
			if base == "bytes" {
				unscaled := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(n)), uint64(n))[random.IntN(16):]
				json = `"` + base64.StdEncoding.EncodeToString(unscaled) + `"`
				encoded = append(binary.AppendVarint(nil, int64(len(unscaled))), unscaled...)
			}
			row, _, err := u.Row(parse(t, wrapped(fmt.Sprintf(`"name":%q,"parameters":{"scale":"4"}`, name), json), &a), &a)
			if got, want := shown(row.Member("x", &a), err), shown(reading.NewDecoder(nil).Value(encoded, &a)); got != want {
				t.Fatalf("%s as %s gives %s, and in Avro %s", json, name, got, want)
			}
		}
	}
}

func TestKnownSchemasAllocateNothing(t *testing.T) {
	var u debezium.Unwrapper
	var a record.Arena
	turns := []record.Value{
		parse(t, wrapped(money, `"B88="`), &a), parse(t, wrapped(day, `1`), &a), parse(t, wrapped(`"name":"io.debezium.time.NanoTimestamp"`, `1`), &a),
	}
	if n := testing.AllocsPerRun(20, func() {
		for _, event := range turns {
			a.Reset()
			if _, _, err := u.Row(event, &a); err != nil {
				t.Fatal(err)
			}
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzUnwrap(f *testing.F) {
	for _, c := range events {
		f.Add(c[0])
	}
	for _, c := range columns {
		f.Add(wrapped(c[0], c[1]))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var u debezium.Unwrapper
		var a record.Arena
		event, err := record.ParseJSON(text, &a)
		if err != nil {
			return
		}
		if row, deleted, err := u.Row(event, &a); err == nil && !deleted && parse(t, string(row.AppendJSON(nil)), &a).Kind() != record.Object {
			t.Errorf("the row is %s", row.AppendJSON(nil))
		}
		u.Capture(0, &a)
		if filled, missing := debezium.FillUnchanged(event, event, &a); missing == "" {
			parse(t, string(filled.AppendJSON(nil)), &a)
		}
		if key, _, err := u.Key(event, &a); err == nil {
			parse(t, string(key.AppendJSON(nil)), &a)
		}
	})
}
