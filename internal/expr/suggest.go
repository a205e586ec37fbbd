package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

func squash(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

func unknownFunction(name string, isAggregate func(string) bool) string {
	const repeatable = "a replay must give the same result"
	key, shown := squash(name), clip(name, 48)
	switch key {
	case "now", "today", "currenttimestamp", "currentdate", "currenttime", "localtime", "localtimestamp", "getdate", "proctime":
		return fmt.Sprintf("%s() would read the clock, and %s; use $time, the record's event time", shown, repeatable)
	case "random", "rand", "uuid", "genrandomuuid", "randinteger":
		return fmt.Sprintf("%s() would be random, and %s; derive a value from the record, as hash($key) does", shown, repeatable)
	}
	for _, other := range otherNames {
		if slices.Contains(strings.Fields(squash(other.theirs)), key) {
			return fmt.Sprintf("unknown function %s; use %s", shown, other.ours)
		}
	}
	var names []string
	for _, aggregate := range slices.Sorted(maps.Keys(aggregateFixes)) {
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
