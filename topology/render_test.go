package topology_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirstream/weir/topology"
)

var (
	update  = flag.Bool("update", false, "rewrite the golden plans")
	formats = []string{"text", "json", "mermaid"}
)

func render(t *testing.T, plan *topology.Plan, o topology.RenderOptions) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := plan.Render(&b, o); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func golden(t *testing.T, file, name string, o topology.RenderOptions) {
	t.Helper()
	plan, err := topology.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join("testdata", name+"."+o.Format)
	got := render(t, plan, o)
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s differs (%v); if that is intended, run go test ./topology -update. Got:\n%s", path, err, got)
	}
}

func TestGoldenPlans(t *testing.T) {
	for _, format := range formats {
		golden(t, "testdata/shop.yaml", "shop", topology.RenderOptions{Format: format, Cores: 2, Tasks: 8})
		golden(t, "testdata/loop-in-split.yaml", "loop-in-split", topology.RenderOptions{Format: format, Cores: 3})
		golden(t, "testdata/updating.yaml", "updating", topology.RenderOptions{Format: format})
	}
	golden(t, "testdata/nested-splits.yaml", "nested-splits", topology.RenderOptions{Format: "text", Cores: 4})
	golden(t, "testdata/enrich.yaml", "enrich", topology.RenderOptions{Format: "text"})
	golden(t, "testdata/enrich.yaml", "enrich-unoptimised", topology.RenderOptions{Format: "text", NoOptimize: true})
}

func TestGoldenPlansOfExamples(t *testing.T) {
	files, _ := filepath.Glob("../configs/*/topology.yaml")
	if len(files) == 0 {
		t.Fatal("found no examples")
	}
	for _, file := range files {
		golden(t, file, "examples/"+filepath.Base(filepath.Dir(file)), topology.RenderOptions{Format: "text", Cores: 2})
	}
}

func TestWrongRenderOptions(t *testing.T) {
	plan := parse(t, withSteps("filter: a"))
	for _, o := range []topology.RenderOptions{{Format: "dot"}, {Cores: -1}, {StageRatio: 0.5}, {MinStages: 3, MaxStages: 2}} {
		var b bytes.Buffer
		if err := plan.Render(&b, o); err == nil || b.Len() > 0 {
			t.Errorf("%+v: got %v and %q", o, err, b.String())
		}
	}
}

func TestMermaidKeepsTextAsText(t *testing.T) {
	plan := parse(t, withSteps(windowed("end", "{k: 'a + \"]) <script>%%`\"'}")))
	got := string(render(t, plan, topology.RenderOptions{Format: "mermaid"}))
	if !strings.Contains(got, "#34;#93;#41; #60;script#62;#37;#37;#96;#34;") || strings.Contains(got, "> end") || strings.Contains(got, " end[") {
		t.Errorf("got\n%s", got)
	}
}

// shown is the part of the JSON that tests read.
type shown struct {
	Subgraphs []struct {
		Kind  string
		Steps []string
	}
	Stages []struct {
		Segment string
		Steps   []string
	}
	Shuffles []struct {
		Step, Carries, Reason string
		Fields                []string
	}
	Rewrites []struct{ Kind, At string }
}

func show(t *testing.T, plan *topology.Plan, o topology.RenderOptions) (s shown) {
	t.Helper()
	o.Format = "json"
	if err := json.Unmarshal(render(t, plan, o), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAReasonIsGivenOnceForARun(t *testing.T) {
	plan := parse(t, diamonds(200))
	for _, o := range []topology.RenderOptions{{}, {NoOptimize: true}, {Cores: 1000}} {
		text := string(render(t, plan, o))
		if n := strings.Count(text, "\n  merged ") + strings.Count(text, "\n  cut "); n != 1 {
			t.Errorf("%+v: %d reasons, want 1", o, n)
		}
	}
}
