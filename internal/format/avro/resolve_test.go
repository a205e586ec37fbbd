package avro

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func TestResolution(t *testing.T) {
	const fewer = "{'type':'enum','name':'Suit','symbols':['HEARTS','OTHER']"
	r := func(fields ...string) string { return recordOf("R", fields...) }
	for _, c := range []struct{ writer, json, reader, want string }{
		{r("a:'int'", "b:'string'", "c:"+longs), "{'a':1,'b':'x','c':[2]}", r("c:"+longs, "n:"+money+",'default':'!'", "a:'double'"), "{'c':[2],'n':0.33,'a':1.0}"},
		{r("old:'int'"), "{'old':1}", r("new:'long','aliases':['old']"), "{'new':1}"},
		{r("a:'int'"), "{'a':1}", r("b:'int','aliases':['a'],'default':2", "a:'int'"), "{'b':2,'a':1}"},
		{r("a:'int'"), "{'a':1}", r("a:'int','default':5", "t:"+logical("int", "date")+",'default':1"), "{'a':1,'t':'1970-01-02'}"},
		{r(), "{}", r("kids:{'type':'array','items':'R'},'default':[{'kids':[]}]"), "{'kids':[{'kids':[]}]}"},
		{r("n:['null','R']", "v:'int'"), "{'n':{'v':2},'v':1}", r("v:'long'", "n:['R','null']"), "{'v':1,'n':{'v':2,'n':null}}"},
		{recordOf("a.R"), "{}", recordOf("b.R"), "{}"},
		{r(), "{}", "{'type':'record','name':'S','aliases':['R'],'fields':[]}", "{}"},
		{r("a:'string'", "b:'bytes'"), "{'a':'hi','b':'aGk='}", r("a:'bytes'", "b:'string'"), "{'a':'aGk=','b':'hi'}"},
		{suit, "'CLUBS'", fewer + ",'default':'OTHER'}", "'OTHER'"},
		{suit, "'HEARTS'", fewer + "}", "'HEARTS'"},
		{"'int'", "1", "['double','int']", "1"},
		{"'int'", "1", "['null','float','long']", "1.0"},
		{"['null','int']", "1", "'long'", "1"},
		{"[" + r("a:'int'") + ",'null']", "{'a':1}", r("a:'long'"), "{'a':1}"},
		{logical("long", "timestamp-millis"), "5", logical("long", "timestamp-micros"), "5"},
		{"'long'", "5", logical("long", "timestamp-micros"), "0.005"},

		{suit, "'CLUBS'", fewer + "}", "record: neither the symbol \"CLUBS\" nor a default"},
		{r("a:['null','int']"), "{}", r("a:'int'"), "record: field a: null was written, and the reader wants int"},
		{"'bytes'", "'/w=='", "'string'", "record: not valid UTF-8"},
		{r("a:'long'"), "{'a':1}", r("a:'int'"), "schema: field a: long was written, and the reader wants int"},
		{r(), "{}", r("a:['null','int']"), "schema: field a: it was not written"},
		{r(), "{}", r("a:'R','default':{}"), "schema: no valid default"},
		{r(), "{}", recordOf("S"), `schema: add "R" to its aliases`},
		{"['int','long']", "1", "['null','string']", "schema: the reader wants null or string"},
		{pair, "'AAA='", "{'type':'fixed','name':'Pair','size':3}", "schema: with 2 bytes, and the reader wants 3"},
		{logical("int", "date"), "0", logical("long", "timestamp-millis"), "schema: date was written"},
	} {
		writer, name := parse(t, c.writer), c.writer+" as "+c.reader
		reading, err := Resolve(writer, parse(t, c.reader), false)
		if want, ok := strings.CutPrefix(c.want, "schema: "); ok {
			wantError(t, name, err, want)
			continue
		} else if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		v, err := decodeBothWays(t, reading, must(write(writer, c.json)))
		if want, ok := strings.CutPrefix(c.want, "record: "); ok {
			wantError(t, name, err, want)
		} else if got := string(v.AppendJSON(nil)); got != quoted(c.want) {
			t.Errorf("%s: got %s, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestReferencesAreInlinedOnce(t *testing.T) {
	amount := quoted(recordOf("shop.Amount", "suit:"+suit, "doc:'long','default':9007199254740993"))
	line := quoted(recordOf("shop.Line", "price:'Amount'", "bare:'Pair'"))
	s, err := Parse(quoted(recordOf("app.Order", "s:'shop.Suit'", "l:'shop.Line'", "total:'shop.Amount'")), amount, quoted(pair), amount, line)
	if err != nil {
		t.Fatal(err)
	}
	const want = "{'s':'CLUBS','l':{'price':{'suit':'HEARTS','doc':1},'bare':'AAA='},'total':{'suit':'CLUBS','doc':9007199254740993}}"
	alone := parse(t, s.Text())
	v, err := read(s, must(write(alone, strings.Replace(want, ",'doc':9007199254740993", "", 1))))
	if got := string(v.AppendJSON(nil)); got != quoted(want) {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := Resolve(s, alone, false); err != nil {
		t.Error(err)
	}
}

func TestInvalidSchemas(t *testing.T) {
	for schema, want := range map[string]string{
		"{":                                 "invalid Avro schema",
		"'Missing'":                         `no type is named "Missing"`,
		"[]":                                "no branch",
		"['int',['null']]":                  "within a union",
		"['int','int']":                     "int twice",
		"{'type':'array'}":                  "a type is missing",
		"{'type':'record','fields':[]}":     "has no name",
		"{'type':'record','name':'R'}":      "list of fields",
		"{'type':'fixed','name':'F'}":       "needs a size",
		recordOf("R", "a:null"):             "field a: a type is missing",
		recordOf("R", "a:'int'", "a:'int'"): "the field a twice",
		recordOf("R", "a:"+recordOf("R")):   "defined twice",
	} {
		_, err := Parse(quoted(schema))
		wantError(t, schema, err, want)
	}
}

func TestFields(t *testing.T) {
	fields, ok := parse(t, recordOf("R", "a:['null',"+money+"]", "in:"+recordOf("In", "d:"+connect("int", "Date")), "self:['null','R']")).Fields()
	const want = "[{a [null decimal] []} {in [object] [{d [integer text] []}]} {self [null object] []}]"
	if got := fmt.Sprint(fields); got != want || !ok {
		t.Errorf("got %s, want %s", got, want)
	}
	if _, ok := parse(t, "{'type':'map','values':'int'}").Fields(); ok {
		t.Error("a map has known fields")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{money, variable, recordOf("R", "a:['null','R'],'default':null", "s:"+suit+",'default':'CLUBS'", "p:'Pair'")} {
		f.Add(quoted(seed), quoted(pair), []byte{0, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, text, reference string, body []byte) {
		s, err := Parse(text, reference)
		if err != nil {
			return
		}
		alone, err := Parse(s.Text())
		if err != nil {
			t.Fatalf("%s: %v", s.Text(), err)
		}
		s.Fields()
		v, err := decodeBothWays(t, must(Resolve(s, alone, true)), body)
		if _, jsonErr := record.ParseJSON(string(v.AppendJSON(nil)), new(record.Arena)); err == nil && jsonErr != nil {
			t.Fatal(jsonErr)
		}
	})
}
