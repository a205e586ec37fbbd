package debezium

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
)

func TestEveryFormOfPlaceholderIsFilled(t *testing.T) {
	each := func(format string) string {
		var elements []string
		for _, b := range []byte(placeholder) {
			elements = append(elements, fmt.Sprintf(format, b))
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	a := &record.Arena{}
	for _, form := range []string{
		`"__debezium_unavailable_value"`, `["__debezium_unavailable_value"]`,
		`"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`, `["X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="]`,
		fmt.Sprintf(`"%x"`, placeholder), `["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
		placeholderHstore, fmt.Sprintf("%q", placeholderHstore), each("%d"), each("%d.00"), each(`"day %d"`),
	} {
		row := record.OfObject(`{"id":2,"big":` + form + `,"n":[1]}`)
		if got := Unchanged(row, a); got != "big" {
			t.Errorf("in %s the unchanged column is %q", form, got)
		}
		if got, missing := FillUnchanged(row, record.OfObject(`{"id":1,"big":[7]}`), a); got.Text() != `{"id":2,"big":[7],"n":[1]}` {
			t.Errorf("%s is filled to %s, with %q missing", form, got.Text(), missing)
		}
		if _, missing := FillUnchanged(row, record.OfObject(`{"id":1}`), a); missing != "big" {
			t.Errorf("for %s the missing column is %q", form, missing)
		}
	}
	for _, data := range []string{`"a __debezium_unavailable_value"`, `["x"]`, "[" + strings.Repeat("95,", len(placeholder)-1) + "95]"} {
		if got := Unchanged(record.OfObject(`{"big":`+data+`}`), a); got != "" {
			t.Errorf("%s is taken for a placeholder", data)
		}
	}
}

func TestATruncateIsOrderedByEachConnectorsPosition(t *testing.T) {
	position := func(source string) record.Position {
		var u Unwrapper
		a := &record.Arena{}
		if _, _, err := u.Row(record.OfObject(`{"op":"c","after":{},"source":`+source+`}`), a); err != nil {
			t.Fatal(err)
		}
		return (&record.Meta{Capture: u.Capture(0, a)}).Position()
	}
	for _, pair := range [][2]string{
		{`{"lsn":9,"ts_ms":6}`, `{"lsn":10,"ts_ms":5}`},
		{`{"file":"bin.000009","pos":900}`, `{"file":"bin.000010","pos":4}`},
		{`{"scn":"99"}`, `{"scn":"100"}`},
		{`{"lsn":null,"ts_ms":5}`, `{"lsn":10,"ts_ms":6}`},
	} {
		if older, newer := position(pair[0]), position(pair[1]); !older.TruncatedBy(newer) || newer.TruncatedBy(older) {
			t.Errorf("%s is not before %s", pair[0], pair[1])
		}
	}
	if position(`{"lsn":1,"table":"a"}`).TruncatedBy(position(`{"lsn":2,"table":"b"}`)) {
		t.Error("a truncate removes a row of another table")
	}
}
