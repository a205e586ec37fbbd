package expr

import (
	"regexp"
	"strings"
	"testing"
)

func TestOtherNamesLeadToFunctions(t *testing.T) {
	taken := map[string]bool{}
	for _, theme := range themes {
		for _, f := range theme.functions {
			taken[squash(f.name)] = true
		}
	}
	called := regexp.MustCompile(`(\w+)\(`)
	for _, other := range otherNames {
		for _, call := range called.FindAllStringSubmatch(other.ours, -1) {
			if _, aggregate := aggregateFixes[call[1]]; !aggregate && lookupFunction(call[1]) == nil {
				t.Errorf("%s is suggested, and does not exist", call[1])
			}
		}
		for name := range strings.FieldsSeq(other.theirs) {
			if taken[squash(name)] || !strings.HasSuffix(unknownFunction(strings.ToUpper(name), nil), other.ours) {
				t.Errorf("%s is ours, or is listed twice", name)
			}
			taken[squash(name)] = true
		}
	}
}
