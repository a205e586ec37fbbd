package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

const root = "../.."

func check(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(path.Join(root, name))
	check(t, err)
	return string(text)
}

var (
	code      = regexp.MustCompile("(?s)```.*?```")
	yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")
	span      = regexp.MustCompile("`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func anchors(page string) (all []string) {
	for _, h := range heading.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
		all = append(all, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return all
}

func TestLinks(t *testing.T) {
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	check(t, err)
	internals, err := fs.Glob(os.DirFS(root), "docs/internals/*.md")
	check(t, err)
	pages = append(pages, internals...)
	linked := map[string]bool{}
	for _, page := range append(pages, "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md", "configs/README.md") {
		for _, found := range link.FindAllStringSubmatch(span.ReplaceAllString(code.ReplaceAllString(read(t, page), ""), ""), -1) {
			file, anchor, _ := strings.Cut(found[1], "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			linked[target] = linked[target] || page == "README.md"
			if _, err := os.Stat(path.Join(root, target)); err != nil || anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s links to %s, which is not there", page, found[1])
			}
		}
	}
	for _, page := range pages {
		if !linked[page] {
			t.Errorf("the README does not link to %s", page)
		}
	}
}

// Each row of the table of steps is tried in a file of its own. The whole example has tests, which are run.
func TestKafkaStreamsPage(t *testing.T) {
	page := read(t, "docs/kafka-streams.md")
	tried := 0
	for _, part := range []struct{ title, file string }{
		{"Sources", "sources: {in: {topic: in}, other: SNIPPET}\nsinks: [{from: in, topic: out}]"},
		{"Steps", "sources: {in: {}, payments: {}, users: {table: true}}\nsteps: [{id: it, from: in, SNIPPET}]\nsinks: [{from: in, topic: out}]"},
		{"Sinks", "sources: {in: {}}\nsinks: [SNIPPET]"},
	} {
		_, section, _ := strings.Cut(page, "\n### "+part.title+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		for _, row := range regexp.MustCompile("(?m)^\\|[^|]*\\| `([^`]*)`").FindAllStringSubmatch(section, -1) {
			if _, err := topology.Parse(part.title, []byte("name: job\n"+strings.Replace(part.file, "SNIPPET", row[1], 1))); err != nil {
				t.Errorf("%s: %v", row[1], err)
			}
			tried++
		}
	}
	if tried < 20 {
		t.Errorf("found only %d snippets", tried)
	}
	testExample(t, page)
}

func TestChangingTablesPage(t *testing.T) {
	testExample(t, read(t, "docs/changing-tables.md"))
}

func TestReadmeTopologies(t *testing.T) {
	examples := yamlBlock.FindAllStringSubmatch(read(t, "README.md"), -1)
	if len(examples) == 0 {
		t.Error("found no topology")
	}
	for _, example := range examples {
		_, err := topology.Parse("README.md", []byte(example[1]))
		check(t, err)
	}
}

// testExample runs the tests of a page's first topology.
func testExample(t *testing.T, page string) {
	t.Helper()
	plan, err := topology.Parse("example", []byte(yamlBlock.FindStringSubmatch(page)[1]))
	check(t, err)
	results := processor.Test(plan)
	if len(results) == 0 {
		t.Error("the example has no test")
	}
	for _, result := range results {
		if result.Diff != "" {
			t.Errorf("%s:\n%s", result.Name, result.Diff)
		}
	}
}
