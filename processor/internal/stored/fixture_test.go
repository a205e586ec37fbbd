package stored

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

// fixture is a job as it was stopped. Its folder has topology.yaml, the state directory in state, and the rest in
// cluster.json.
type fixture struct {
	folder string

	Topics []*topic
	// Claim and Grant are the instance's, as the group's coordinator held them.
	Claim, Grant []byte
	// Rest is the input that had not been sent yet.
	Rest []input
}

type topic struct {
	Name       string
	ID         []byte
	Configs    map[string]string
	Partitions []*partition
}

// partition has the committed records between Start and End. The other offsets were those of markers and aborted data.
type partition struct {
	Start, End int64
	Committed  *committed `json:",omitempty"`
	Records    []*message
}

// allButLast leaves out the record by whose checksum weir knows that a changelog is whole.
func (p *partition) allButLast() []*message { return p.Records[:max(len(p.Records)-1, 0)] }

type committed struct {
	Offset   int64
	Metadata string
}

type message struct {
	Offset, Time int64
	Key, Value   []byte
	Headers      map[string]string `json:",omitempty"`
}

type input struct {
	Topic      string
	Partition  int32
	Key, Value string
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFixture(t *testing.T, folder string) *fixture {
	f := &fixture{folder: folder}
	check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(folder, "cluster.json")))(t), f))
	return f
}

func (f *fixture) plan(t *testing.T) *topology.Plan {
	define := operator.Define("tally", func(struct{}) (operator.Operator, error) { return tally{}, nil })
	return must(topology.Load(filepath.Join(f.folder, "topology.yaml"), define))(t)
}

// stateDir returns a copy of the state directory.
func (f *fixture) stateDir(t *testing.T) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join(f.folder, "state"))))
	return dir
}

// edit visits the partitions of the topics whose names match a pattern.
func (f *fixture) edit(pattern string, visit func(*partition)) {
	for _, topic := range f.Topics {
		if matches, _ := filepath.Match(pattern, topic.Name); matches {
			for _, p := range topic.Partitions {
				visit(p)
			}
		}
	}
}

// tally lists each n, and emits the list 15 s after its first record. Fixtures depend on it, so it never changes.
type tally struct{}

const list = operator.Entry[[]int64]("list")

func (tally) Process(c operator.Context, r operator.Record) error {
	seen, err := list.Get(c)
	if err != nil {
		return err
	}
	if seen == nil {
		c.SetTimer("due", r.Time().Add(15*time.Second))
	}
	n, _ := r.Int("n")
	return list.Put(c, append(seen, n))
}

func (tally) Timer(c operator.Context, name string, r operator.Record) error {
	seen, err := list.Get(c)
	list.Delete(c)
	r.Set(name, seen)
	c.Emit(r)
	return err
}
