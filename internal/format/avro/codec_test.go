package avro

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// parse takes single quotes for double ones, as all helpers here do.
func parse(t testing.TB, text string) *Schema {
	t.Helper()
	s, err := Parse(quoted(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return s
}

func quoted(s string) string { return strings.ReplaceAll(s, "'", `"`) }

func unhex(s string) []byte { return must(hex.DecodeString(strings.ReplaceAll(s, " ", ""))) }

func read(s *Schema, body []byte) (record.Value, error) {
	return must(Resolve(s, nil, true)).NewDecoder(nil).Value(body, new(record.Arena))
}

func write(s *Schema, json string) ([]byte, error) {
	return s.NewEncoder().Append(nil, must(record.ParseJSON(quoted(json), new(record.Arena))), nil)
}

func logical(on, name string) string {
	return fmt.Sprintf("{'type':'%s','logicalType':'%s'}", on, name)
}

func connect(on, name string) string {
	return fmt.Sprintf("{'type':'%s','connect.name':'io.debezium.time.%s'}", on, name)
}

// recordOf takes fields as `name:type`, where further attributes may follow the type.
func recordOf(name string, fields ...string) string {
	for i, f := range fields {
		field, rest, _ := strings.Cut(f, ":")
		fields[i] = fmt.Sprintf("{'name':'%s','type':%s}", field, rest)
	}
	return fmt.Sprintf("{'type':'record','name':'%s','fields':[%s]}", name, strings.Join(fields, ","))
}

func wantError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got the error %v, want one with %q", what, err, want)
	}
}

const (
	money    = "{'type':'bytes','logicalType':'decimal','precision':16,'scale':2}"
	wide     = "{'type':'bytes','logicalType':'decimal','precision':40}"
	suit     = "{'type':'enum','name':'Suit','symbols':['CLUBS','HEARTS']}"
	pair     = "{'type':'fixed','name':'Pair','size':2}"
	nulls    = "{'type':'array','items':'null'}"
	longs    = "{'type':'array','items':'long'}"
	variable = "{'type':'record','name':'V','connect.name':'io.debezium.data.VariableScaleDecimal','fields':[{'name':'scale','type':'int'},{'name':'value','type':'bytes'}]}"
)

func TestEachTypeIsReadAndWrittenBack(t *testing.T) {
	for _, c := range []struct {
		schema, body, json string
		kind               record.Kind
	}{
		{"'long'", "ffffffffffffffffff01", "-9223372036854775808", record.Int},
		{"'float'", "cdcccc3d", "0.1", record.Float},
		{"'float'", "fd43ae15", "7.038531e-26", record.Float}, // rounds to another float by way of a double
		{"'float'", "0000c07f", "'NaN'", record.Text},
		{"'double'", "000000000000f0ff", "'-Infinity'", record.Text},
		{"'double'", "0000000000000080", "-0.0", record.Float},
		{"'string'", "06 0ac3a9", `'\né'`, record.Text},
		{"'bytes'", "08 deadbeef", "'3q2+7w=='", record.Text},
		{pair, "00ff", "'AP8='", record.Text},
		{suit, "02", "'HEARTS'", record.Text},
		{"{'type':'map','values':" + money + "}", "02 0222 0205 00", `{'\'':0.05}`, record.Object},
		{"['null'," + money + "]", "02 02 21", "0.33", record.Decimal},
		{money, "04 ff7f", "-1.29", record.Decimal},
		{money, "02 80", "-1.28", record.Decimal},
		{wide, "12 ff0000000000000000", "-18446744073709551616", record.Decimal},
		{"{'type':'fixed','name':'F','size':10,'logicalType':'decimal','precision':9,'scale':3}", "ffffffffffffffffffff", "-0.001", record.Decimal},
		{"{'type':'bytes','logicalType':'decimal','precision':1,'scale':2}", "02 21", "'IQ=='", record.Text},
		{logical("int", "date"), "01", "'1969-12-31'", record.Text},
		{logical("int", "date"), "feffffff0f", "'+5881580-07-11'", record.Text},
		{logical("int", "date"), "ffffffff0f", "'-5877641-06-23'", record.Text},
		{logical("int", "time-millis"), "d20f", "'00:00:01.001'", record.Text},
		{logical("long", "time-micros"), "02", "'00:00:00.000001'", record.Text},
		{logical("long", "timestamp-millis"), "d20f", "1001", record.Int},
		{logical("long", "timestamp-micros"), "d10f", "-1.001", record.Decimal},
		{logical("long", "local-timestamp-nanos"), "feffffffffffffffff01", "9223372036854.775807", record.Decimal},
		{logical("long", "unheard-of"), "02", "1", record.Int},
		{"{'type':'fixed','name':'U','size':16,'logicalType':'uuid'}", "000102030405060708090a0b0c0d0e0f", "'00010203-0405-0607-0809-0a0b0c0d0e0f'", record.Text},
		{connect("int", "Date"), "02", "'1970-01-02'", record.Text},
		{connect("long", "MicroTime"), "01", "'-00:00:00.000001'", record.Text},
		{connect("long", "NanoTimestamp"), "02", "0.000001", record.Decimal},
		{"{'type':'bytes','connect.name':'org.apache.kafka.connect.data.Decimal','connect.parameters':{'scale':'1'}}", "02 21", "3.3", record.Decimal},
		{variable, "06 02 64", "0.100", record.Decimal},
		{variable, "03 02 07", "7e2", record.Decimal},
	} {
		s := parse(t, c.schema)
		body := unhex(c.body)
		v, err := read(s, body)
		if got := string(v.AppendJSON(nil)); err != nil || got != quoted(c.json) || v.Kind() != c.kind {
			t.Errorf("%s %s: got the %v %s, %v; want the %v %s", c.schema, c.body, v.Kind(), got, err, c.kind, c.json)
		}
		if back, err := write(s, c.json); !bytes.Equal(back, body) {
			t.Errorf("%s %s from JSON: got %x, %v; want %s", c.schema, c.json, back, err, c.body)
		}
		for _, debezium := range []bool{true, false} {
			v := must(must(Resolve(s, nil, debezium)).NewDecoder(nil).Value(body, new(record.Arena)))
			if back, err := s.NewEncoder().Append(nil, v, nil); !bytes.Equal(back, body) {
				t.Errorf("%s %s: got %x, %v; want %s", c.schema, shown(v), back, err, c.body)
			}
		}
	}
}

func TestBadBodiesNameTheirField(t *testing.T) {
	long := strings.Repeat("n", 100)
	for _, c := range []struct{ schema, body, want string }{
		{"'long'", "80", "field f: the value is cut short"},
		{"'long'", "ffffffffffffffffff02", "field f: a number has more than 64 bits"},
		{"'long'", "8080808080808080808000", "more than 64 bits"},
		{"'int'", "8080808010", "field f: an int has more than 32 bits"},
		{"'long'", "02 00", "ends after 1 of its 2 bytes"},
		{"'boolean'", "02", "field f: a boolean is 2"},
		{"'double'", "0000", "8 bytes are needed, and 2 are left"},
		{"'string'", "02 ff", "field f: the text is not valid UTF-8"},
		{"'string'", "16 41414141414141414141ff", "not valid UTF-8"},
		{"'string'", "16 ff41414141414141414141", "not valid UTF-8"},
		{"'string'", "01", "a length of -1"},
		{"'bytes'", "feffffffffffffffff01", "cut short"},
		{suit, "04", "field f: the enum's index is 2"},
		{"['null','int']", "01", "field f: the union's index is -1"},
		{nulls, "80808080808080808001 00", "field f: the value has more than the limit of 1000000"},
		{nulls, "ffffffffffffffffff01 00 00", "more than the limit"},
		{"{'type':'array','items':" + nulls + "}", "04 80897a7f", "field f[0]: the value has more than the limit"},
		{longs, "03 06 0204 00", "says that it has 3 bytes, and has 2"},
		{longs, "03 01 0204 00", "size of -1"},
		{"{'type':'map','values':'boolean'}", "02 026b 07 00", `field f["k"]: a boolean`},
		{"{'type':'map','values':'null'}", "02 02ff 00", "not valid UTF-8"},
		{"'R'", "", "nested more than 500 deep"},
		{"{'type':'array','items':" + recordOf("E", long+":'null'") + "}", "c09a0c 00", "limit of 8000000 bytes"},
		{wide, "c206" + strings.Repeat("01", 417), "limit of 1000 digits"},
		{variable, "feffffff0f 0201", "limit of 1000 digits"},
		{logical("int", "time-millis"), "01", "not within a day"},
	} {
		s := parse(t, recordOf("R", "f:"+c.schema))
		_, err := read(s, unhex(c.body))
		wantError(t, c.schema, err, c.want)
		var fields record.Fields
		for _, reads := range [][]*record.Field{{fields.Named("f")}, nil} {
			r := record.New(&fields, &record.Meta{Arena: new(record.Arena)})
			wantError(t, c.schema, must(Resolve(s, nil, true)).NewDecoder(reads).Decode(unhex(c.body), r), c.want)
			if !r.Value().IsNull() || !r.Columns[0].IsNull() {
				t.Errorf("%s: the record is not null after an error", c.schema)
			}
		}
	}
}

func TestRecordsThatMultiplyAreBounded(t *testing.T) {
	schema := recordOf("R0")
	for i := range 60 {
		schema = recordOf(fmt.Sprint("R", i+1), "a:"+schema, fmt.Sprintf("b:'R%d'", i))
	}
	s := parse(t, schema)
	_, err := read(s, nil)
	wantError(t, "2^60 empty records", err, "more than the limit")
	if fields, _ := s.Fields(); len(fields) != 2 {
		t.Errorf("got %d fields", len(fields))
	}
}

func TestUnionsThatMultiplyAreBounded(t *testing.T) {
	s := parse(t, recordOf("A", "x:['null','A',"+recordOf("B", "x:['null','A','B']")+"]"))
	_, err := write(s, strings.Repeat("{'x':", 60)+"1"+strings.Repeat("}", 60))
	wantError(t, "2^60 choices", err, "too much work")
}

func TestWritingConverts(t *testing.T) {
	two := "[" + recordOf("A", "x:'int'", "y:'int','default':1") + "," + recordOf("B", "x:'int'") + "]"
	for _, c := range []struct{ schema, json, body string }{
		{"'int'", "7.0", "0e"},
		{"'double'", "2", "0000000000000040"},
		{money, "3", "04 012c"},
		{money, "0.330000", "02 21"},
		{logical("int", "date"), "86400000", "02"},
		{logical("int", "time-millis"), "'00:01'", "c0a907"},
		{logical("long", "timestamp-millis"), "'1970-01-01T01:00:00.001000+01:00'", "02"},
		{logical("long", "timestamp-micros"), "'1969-12-31T23:59:59.999999Z'", "01"},
		{logical("long", "timestamp-micros"), "1", "d00f"},
		{connect("long", "MicroTimestamp"), "1", "02"},
		{"['double','int','long']", "1", "02 02"},
		{"['int','long']", "4294967296", "02 8080808020"},
		{"['null','double']", "0", "02 0000000000000000"},
		{"['bytes'," + suit + ",'string']", "'AAAA'", "04 08 41414141"},
		{"['bytes'," + suit + ",'string']", "'CLUBS'", "02 00"},
		{two, "{'x':3}", "02 06"},
		{two, "{'y':2,'x':3}", "00 06 04"},
		{recordOf("R", "a:'bytes','default':'\\u00ff'", "b:['int','null']", "c:['null','int'],'default':4"), "{}", "02ff 02 0208"},
	} {
		if got, err := write(parse(t, c.schema), c.json); !bytes.Equal(got, unhex(c.body)) {
			t.Errorf("%s %s: got %x, %v; want %s", c.schema, c.json, got, err, c.body)
		}
	}
}

func TestWritingNeverRoundsOrCuts(t *testing.T) {
	for _, c := range []struct{ schema, json, want string }{
		{"'int'", "2147483648", ": 2147483648 is out of range for int"},
		{"'long'", "9223372036854775808", ": 9223372036854775808 is out of range"},
		{"'long'", "1.5", ": 1.5 is not whole"},
		{"'long'", "1e99999", ": cannot use"},
		{"'long'", "'1'", `: it is the text "1", and the schema wants long`},
		{"'long','default':1", "null", ": it is null"},
		{"'float'", "0.123456789", ": float cannot hold"},
		{"'float'", "1e39", ": float cannot hold"},
		{"'float'", "16777217", ": float cannot hold"},
		{"'double'", "9007199254740993", ": double cannot hold"},
		{"'double'", "123456789012345678901234567890", ": double cannot hold"},
		{"['null'," + money + "]", "0.335", ": 0.335 has more than 2 places"},
		{money, "100000000000000", ": 100000000000000 has more than the 16 digits"},
		{"{'type':'fixed','name':'F','size':1,'logicalType':'decimal','precision':3}", "128", ": it takes 2 bytes"},
		{pair, "'AA=='", ": it takes 1 bytes, and fixed Pair has 2"},
		{"'bytes'", "'héllo'", `: "héllo" is not base64`},
		{suit, "'SPADES'", `: "SPADES" is no symbol of enum Suit`},
		{logical("string", "uuid"), "'x'", `: "x" is no UUID`},
		{logical("int", "date"), "19000", ": 19000 is no date"},
		{logical("int", "date"), "'2024-02-30'", ": cannot read"},
		{logical("int", "time-millis"), "'24:00'", `: "24:00" is no time of day`},
		{logical("int", "time-millis"), "'09:00:00.0001'", `: "09:00:00.0001" is no time of day`},
		{logical("long", "timestamp-millis"), "'2024-01-01T00:00:00.0001Z'", `: "2024-01-01T00:00:00.0001Z" has more than the 3 places`},
		{logical("long", "timestamp-nanos"), "'2300-01-01'", `: "2300-01-01" is out of range`},
		{"['null','int']", "true", ": it is of type boolean, and the schema wants null or int"},
		{longs, "[1,null]", "[1]: it is null"},
		{recordOf("In", "a:'int'"), "{}", ".a: it is missing"},
		{recordOf("In", "a:'int','default':'x'"), "{}", ".a: it is missing"},
		{recordOf("In", "a:'int'"), "{'a':1,'b':null}", ".b: record In has no such field"},
	} {
		_, err := write(parse(t, recordOf("R", "f:"+c.schema)), "{'f':"+c.json+"}")
		wantError(t, c.schema+" "+c.json, err, "field f"+c.want)
	}
}
