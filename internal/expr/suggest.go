package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// otherNames leads from what expr-lang and SQL dialects call a function, in lower case and without underscores, to
// what weir offers.
var otherNames = map[string]string{
	"length": "len(x)", "charlength": "len(x)", "size": "len(x)", "cardinality": "len(x)", "arraylength": "len(x)",
	"substr": "substring(text, start, count)", "hasprefix": "starts_with(text, prefix)", "hassuffix": "ends_with(text, suffix)",
	"instr": "strpos(text, part)", "position": "strpos(text, part)", "lcase": "lower(text)", "ucase": "upper(text)",
	"ifnull": "a ?? b", "nvl": "a ?? b", "isnull": "x == null", "iif": "test ? a : b",
	"cast": "int(x), float(x), decimal(x) or string(x)", "str": "string(x)", "tostring": "string(x)", "typeof": "type(x)",
	"ceiling": "ceil(x)", "power": "pow(x, y)", "mod": "a % b", "log": "ln(x) or log10(x)", "mean": "list_avg(list)",
	"uniq": "distinct(list)", "take": "list[:n]", "get": "x[key]", "arraycontains": "x in list",
	"parsejson": "from_json(text)", "jsonextract": "from_json(text).name",
	"date": "parse_time(text, format)", "totimestamp": "parse_time(text, format)", "strptime": "parse_time(text, format)",
	"strftime": "format_time(time, format)", "dateformat": "format_time(time, format)", "extract": "year(time), month(time) and so on",
	"timezone": "the zone argument of a time function", "not": "not, in lower case",
}

func squash(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func unknownFunction(name string, isAggregate func(string) bool) string {
	const repeatable = "a replay must give the same result"
	key, shown := squash(name), clip(name, 48)
	switch key {
	case "now", "today", "currenttimestamp", "currentdate", "currenttime":
		return fmt.Sprintf("%s() would read the clock, and %s; use $time, the record's event time", shown, repeatable)
	case "random", "rand", "uuid":
		return fmt.Sprintf("%s() would be random, and %s; derive a value from the record, as hash($key) does", shown, repeatable)
	}
	if other, ok := otherNames[key]; ok {
		return fmt.Sprintf("unknown function %s; use %s", shown, other)
	}
	var names []string
	for _, aggregate := range slices.Sorted(maps.Keys(aggregateMends)) {
		if isAggregate != nil && isAggregate(aggregate) {
			names = append(names, aggregate)
		}
	}
	for _, t := range themes {
		for _, f := range t.functions {
			names = append(names, f.name)
		}
	}
	nearest, least := "", min(3, 1+len(key)/4)+1
	for _, candidate := range names {
		if d := editDistance(clip(key, 48), squash(candidate)); d < least {
			nearest, least = candidate, d
		}
	}
	if nearest == "" {
		return fmt.Sprintf("unknown function %s; docs/expressions.md lists the functions", shown)
	}
	return fmt.Sprintf("unknown function %s; did you mean %s?", shown, nearest)
}

// editDistance counts the bytes to insert, remove or replace to turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
