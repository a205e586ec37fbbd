package stored

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// wantRefusal runs the job to its end, which must fail by naming the cause, the fix and a place.
func (b *broker) wantRefusal(f *fixture, place string) {
	b.Helper()
	b.config.Logger = nil
	if err := b.finish(f.plan(b.T)); err == nil || !strings.Contains(err.Error(), "written by a later weir; upgrade") || !strings.Contains(err.Error(), place) {
		b.Fatalf("want a refusal of a later format that names %s, got %v", place, err)
	}
}

// wantRefusalAtStart also wants every offset and every topic left as it was.
func (b *broker) wantRefusalAtStart(f *fixture, place string) {
	b.Helper()
	before := b.dumpWithoutReports()
	b.wantRefusal(f, place)
	if !reflect.DeepEqual(before, b.dumpWithoutReports()) {
		b.Error("the refused instance has written to the cluster")
	}
}

// dumpWithoutReports leaves out what an instance says of its restores, which it may do before its tasks are refused.
func (b *broker) dumpWithoutReports() []*topic {
	now := fixture{Topics: b.dump()}
	now.edit(name+".meta", func(p *partition) {
		p.Records = slices.DeleteFunc(p.Records, func(m *message) bool { return bytes.HasPrefix(m.Key, []byte("instance/")) })
		p.End = 0
	})
	return now.Topics
}

func laterJSON(text []byte) []byte {
	return bytes.Replace(text, []byte(`"version":1`), []byte(`"version":9`), 1)
}

func files(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[path] = string(must(os.ReadFile(filepath.Join(dir, path)))(t))
		}
		return err
	}))
	return all
}

func TestLaterStateDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	f := readFixture(t, current)
	b := load(t, f)
	for what, file := range map[string]string{"folder": "format", "Pebble": "pebble/marker.format-version.999999.999"} {
		b.config.StateDir = f.stateDir(t)
		check(t, os.WriteFile(filepath.Join(b.config.StateDir, name, file), []byte("9\n"), 0o600))
		before := files(t, b.config.StateDir)
		b.wantRefusalAtStart(f, b.config.StateDir)
		if !maps.Equal(before, files(t, b.config.StateDir)) {
			t.Errorf("the directory with a later %s has been changed", what)
		}
	}

	b.config.StateDir = f.stateDir(t)
	dir := filepath.Join(b.config.StateDir, name, "pebble")
	checkpoint := []byte("running\x00\x00\x00\x00\x01\x20")
	db := must(pebble.Open(dir, &pebble.Options{}))(t)
	check(t, db.Set(checkpoint, []byte("later"), nil))
	check(t, db.Close())
	b.wantRefusalAtStart(f, dir)
	db = must(pebble.Open(dir, &pebble.Options{}))(t)
	defer db.Close()
	_, value, err := db.Get(checkpoint)
	check(t, err)
	check(t, value.Close())
}

func TestLaterMetaRecordsAreRefused(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"manifest", "instance/other", "started/events"} {
		f := readFixture(t, current)
		f.edit(name+".meta", func(p *partition) {
			p.Records = append(p.Records, &message{Offset: p.End, Key: []byte(key), Value: []byte(`{"version":9,"stores":"of another shape"}`)})
			p.End++
		})
		b := load(t, f)
		b.wantRefusalAtStart(f, key)
		if _, err := processor.Inspect(b.ctx, f.plan(t), b.config); err == nil || !strings.Contains(err.Error(), "later weir") {
			t.Errorf("the status, with a later %s: %v", key, err)
		}
	}
}

func TestLaterOffsetsAreRefused(t *testing.T) {
	t.Parallel()
	f := readFixture(t, current)
	f.edit("*", func(p *partition) {
		if p.Committed != nil {
			p.Committed.Metadata = string(laterJSON([]byte(p.Committed.Metadata)))
		}
	})
	load(t, f).wantRefusalAtStart(f, "the group's offset")
}

func TestLaterSubscriptionsAndAssignmentsAreRefused(t *testing.T) {
	t.Parallel()
	for _, key := range []kmsg.Key{kmsg.JoinGroup, kmsg.SyncGroup} {
		f := readFixture(t, current)
		b := load(t, f)
		b.fake.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			switch r := request.(type) {
			case *kmsg.JoinGroupRequest:
				r.Protocols[0].Metadata = laterJSON(f.Claim)
			case *kmsg.SyncGroupRequest:
				r.GroupAssignment[0].MemberAssignment = laterJSON(f.Grant)
			}
			return nil, nil, false
		})
		b.wantRefusalAtStart(f, "the group's leader")
	}
}

// These formats are met only when a task gets to them, and others may have committed sound work by then.
func TestLaterRecordsAreRefused(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*message){
		"running.shuffle":   func(m *message) { m.Value = []byte{9} },
		"hopping.changelog": func(m *message) { m.Key[0] += 0x10 },
	}
	for _, step := range strings.Fields("running sliding once ranked named joined matched timed") {
		cases[step+".changelog"] = func(m *message) {
			if ownEntry := bytes.HasPrefix(m.Key[1:], []byte{0xff, 0xff}); len(m.Value) > 0 && !ownEntry {
				m.Value[0] = 9
			}
		}
	}
	for short, change := range cases {
		t.Run(short, func(t *testing.T) {
			t.Parallel()
			f := readFixture(t, current)
			topic := name + "." + short
			later := map[string]bool{} // the keys of state that must not be overwritten
			f.edit(topic, func(p *partition) {
				records := p.Records
				if strings.HasSuffix(topic, ".changelog") {
					records = p.allButLast()
				}
				for _, m := range records {
					was := slices.Concat(m.Key, m.Value)
					change(m)
					later[string(m.Key)] = len(m.Key) > 0 && !bytes.Equal(was, slices.Concat(m.Key, m.Value))
				}
			})
			b := load(t, f)
			b.wantRefusal(f, strings.Split(topic, ".")[1])
			for i, now := range b.dump() {
				for n, p := range now.Partitions {
					was := f.Topics[i].Partitions[n]
					for _, m := range p.Records {
						if m.Offset >= was.End && (now.Name == topic && later[string(m.Key)] || now.Name == name+".dead-letters") {
							t.Errorf("the key %q has been written to %s", m.Key, now.Name)
						}
					}
					if now.Name == topic && was.Committed != nil && p.Committed.Offset != was.Committed.Offset {
						t.Errorf("the offset in %s has moved on", topic)
					}
				}
			}
		})
	}
}
