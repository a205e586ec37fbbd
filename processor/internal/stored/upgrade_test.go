package stored

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The fixture was written by the release of version 1, and is never written again. Its job gains stored rows for its
// sources, a sink and a lookup, and the rest of the input deletes and moves rows that only that release has seen.
func TestUpdatingStreamsOfVersion1GoOn(t *testing.T) {
	t.Parallel()
	f := readFixture(t, "testdata/updating-v1")
	b := load(t, f)
	b.send(f.Rest)
	check(t, b.finish(f.plan(t)))
	now := fixture{Topics: b.dump()}
	for topic, want := range map[string]string{
		"updates":              `1={id:1,n:7,place:x} 4={id:4,n:5,place:y}`,
		"tables":               `moved={id:2,n:1,place:moved} new={id:6,n:1,place:new} shared={id:1,n:1,place:shared} still={id:4,n:5,place:still}`,
		"counts":               `b={k:b,n:3,name:{name:second}} c={k:c,n:1,name:null} d={k:d,n:1,name:null}`,
		"sums":                 `[a,sum]={k:a,n:12} [b,sum]={k:b,n:6}`,
		name + ".dead-letters": "",
	} {
		live := map[string]string{}
		now.edit(topic, func(p *partition) {
			for _, m := range p.Records {
				live[string(m.Key)] = fmt.Sprintf("%s=%s", m.Key, m.Value)
				if m.Value == nil {
					delete(live, string(m.Key))
				}
			}
		})
		if got := strings.ReplaceAll(strings.Join(slices.Sorted(maps.Values(live)), " "), `"`, ""); got != want {
			t.Errorf("%s has\n%s, want\n%s", topic, got, want)
		}
	}
}

func TestAnEditIsRefusedWhileRowsWaitForTheirEpoch(t *testing.T) {
	t.Parallel()
	f := readFixture(t, current)
	f.edit("*.shuffle", func(p *partition) { p.Committed.Offset = p.End }) // so that nothing else waits
	file := string(must(os.ReadFile(filepath.Join(current, "topology.yaml")))(t))
	f.folder = t.TempDir()
	check(t, os.WriteFile(filepath.Join(f.folder, "topology.yaml"), []byte(strings.Replace(file, "whole: sum(n), mean", "whole: sum(n + 1), mean", 1)), 0o600))
	if err := load(t, f).finish(f.plan(t)); err == nil || !strings.Contains(err.Error(), "still on their way") {
		t.Errorf("got %v", err)
	}
}
