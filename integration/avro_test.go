//go:build integration

package integration

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/internal/harness"
)

// python runs one action of the peer, which shares no code with weir.
func (j *job) python(action, registry string) {
	j.t.Helper()
	python := cmp.Or(os.Getenv("WEIR_TEST_PYTHON"), "python3")
	if _, err := harness.Output(exec.CommandContext(j.ctx, python, "testdata/avro/peer.py", action, cluster.Brokers, registry, j.name)); err != nil {
		j.t.Fatalf("%v\nWEIR_TEST_PYTHON must name a Python that has the packages of testdata/avro/requirements.txt", err)
	}
}

func TestAvroWithConfluentsPythonClient(t *testing.T) {
	j := newJob(t, "avro/topology.yaml", "-python", "-json", "-evolved")
	registry := srfake.New()
	defer registry.Close()
	text, err := os.ReadFile("testdata/avro/every.jsonl")
	j.must(err)
	every := strings.Split(strings.TrimSpace(string(text)), "\n")

	j.python("write", registry.URL())
	j.must(j.kcat("-json", every))
	j.awaitSuccess(j.start(j.instance("a"), "--registry", registry.URL(), "--until-end"))

	list := func(topic string, show func(*kgo.Record) string) (all []string) {
		for _, r := range j.read(topic) {
			all = append(all, show(r))
		}
		return slices.Sorted(slices.Values(all))
	}
	value := func(r *kgo.Record) string { return string(r.Value) }
	unframed := func(r *kgo.Record) string { return string(r.Value[5:]) }
	timed := func(r *kgo.Record) string { return fmt.Sprintf("%s at %s", r.Value, r.Headers[0].Value) }
	for _, c := range []struct {
		what      string
		got, want []string
	}{
		{"dead letters", list(".dead-letters", func(r *kgo.Record) string { return fmt.Sprintf("%s", r.Headers) }), nil},
		{"Avro as JSON", list("-read", timed), []string{every[0] + " at 1706693400123", every[1] + " at -1"}},
		{"Avro passed through", list("-copied", unframed), list("-python", unframed)},
		{"JSON as Avro", list("-written", unframed), list("-python", unframed)},
		{"two versions", list("-resolved", value), []string{`{"number":1,"buyer":null}`, `{"number":2,"buyer":{"name":"b"}}`}},
	} {
		if !slices.Equal(c.got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", c.what, c.got, c.want)
		}
	}
	j.python("check", registry.URL())
}
