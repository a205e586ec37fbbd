package topology_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
)

func TestMistakesAboutTime(t *testing.T) {
	for file, want := range map[string]string{
		withEnds("{in: {time_unit: s}}", out):              "add time: FIELD",
		withEnds("{in: {zone: UTC}}", out):                 "add time: FIELD",
		withEnds("{in: {time: t, zone: Mars}}", out):       "unknown time zone",
		withEnds("{in: {time: t, time_unit: weeks}}", out): "ms",
		withEnds("{in: {start: 20240115}}", out):           "2024-01-15T08:00:00Z",
		withSteps("{filter: a, grace: 1m}"):                "this filter does not wait for",
	} {
		if _, err := topology.Parse("t.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a mention of %s", file, err, want)
		}
	}
}

func TestStartTakesAnyUnit(t *testing.T) {
	for _, start := range []string{"1600000000", "1600000000000", "1600000000000000", "2020-09-13T12:26:40Z"} {
		g := graph.Sealed(*parse(t, withEnds("{in: {start: "+start+"}}", out))).Open()
		if got := g.Sources[0].Start; got != 1600000000000 {
			t.Errorf("start: %s is read as %d", start, got)
		}
	}
}
