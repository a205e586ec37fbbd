package stored

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
)

// current is the folder of the formats that this weir writes.
const current = "testdata/v2"

var (
	write = flag.Bool("write", false, "make the fixture "+current)
	force = flag.Bool("force", false, "with -write, replace a fixture that no release has yet")
)

// inputs returns the input of some seconds. Each key keeps to one partition, so its order of arrival is fixed.
func inputs(from, to int) (all []input) {
	for second := from; second < to; second++ {
		key := second * 5 % 7 % 3
		n := second * 7 % 11
		t := 1_700_000_000_000 + int64(second)*1000
		note := "é"
		maybe := "null"
		switch second % 9 {
		case 2:
			t -= 1500
		case 4:
			maybe = `{"list":[1,2.50,true]}`
		}
		if second == 17 {
			note = strings.Repeat("large enough for a blob file ", 30)
		}
		if second == 32 { // late only by the watermark that was committed
			t -= 30_000
		}
		code := []string{`7`, `"7"`, `"8"`, `null`}[second%4]
		k := string(rune('a' + key))
		all = append(all, input{"events", int32(key % 2), k, fmt.Sprintf(
			`{"k":%q,"home":%d,"t":%d,"n":%d,"odd":%t,"tag":"t%d","note":%q,"maybe":%s,"cost":0.%d,"code":%s}`,
			k, key%2, t*1000+int64(second%4*250), n, n%2 == 1, n%4, note, maybe, n+1, code)})
		all = append(all, tableChanges(second, k, n)...)
		if second%4 == 1 {
			all = append(all, input{"replies", 0, k, fmt.Sprintf(`{"k":%q,"t":%d}`, k, t+500)})
		}
	}
	return all
}

// tableChanges returns a second's changes of the tables: rows are inserted, moved to another k, and deleted.
func tableChanges(second int, k string, n int) []input {
	item := fmt.Sprint("i", second*3%10)
	all := []input{{"stock", int32(second * 3 % 2), item, fmt.Sprintf(`{"item":%q,"k":%q,"n":%d,"place":%d}`, item, k, n, second*17%50)}}
	if second%7 == 6 {
		all[0].Value = ""
	}
	switch key := fmt.Sprintf(`{"k":%q}`, k); second % 10 {
	case 0, 3:
		all = append(all, input{"owners", 0, key, fmt.Sprintf(`{"op":"u","before":null,"after":{"k":%q,"since":%d}}`, k, second)})
	case 8:
		all = append(all, input{"owners", 0, key, fmt.Sprintf(`{"op":"d","before":%s,"after":null}`, key)})
	}
	return all
}

// TestWriteFixture leaves a job with state both in Pebble's tables and in its log, with rows in its shuffles, and with
// rows that wait for their epoch.
func TestWriteFixture(t *testing.T) {
	if !*write {
		t.Skip("needs -write")
	}
	if _, err := os.Stat(current); err == nil && !*force {
		t.Fatalf("%s exists, and later versions must go on reading it; name a new folder in current, or add -force if it was never released", current)
	}
	f := &fixture{folder: t.TempDir(), Rest: inputs(32, 50)}
	planOf := func(file string) *topology.Plan {
		check(t, os.WriteFile(filepath.Join(f.folder, "topology.yaml"), []byte(file), 0o600))
		return f.plan(t)
	}
	file := string(must(os.ReadFile("testdata/topology.yaml"))(t))
	beforeRename := planOf(strings.NewReplacer("renamed, was: counted", "counted", "renamed", "counted").Replace(file))
	plan := planOf(file)
	b := newBroker(t)
	for topic, partitions := range map[string]int32{"events": 2, "replies": 1, "names": 1, "stock": 2, "owners": 1} {
		check(t, b.fake.CreateTopic(topic, partitions, nil))
	}
	check(t, b.fake.CreateTopic("sites", 1, map[string]string{"cleanup.policy": "compact"}))
	b.config.StateDir = filepath.Join(f.folder, "state")
	b.config.ShutdownTimeout = 0
	toEnd := b.config
	toEnd.UntilEnd = true
	b.send([]input{{"names", 0, "a", `{"k":"a","name":"first"}`}, {"names", 0, "b", `{"k":"b","name":"second"}`}})
	b.send([]input{{"sites", 0, "a", `{"city":"Oslo"}`}})
	b.send(inputs(0, 19))
	check(t, processor.Run(b.ctx, beforeRename, toEnd))
	b.send(inputs(19, 26))
	check(t, processor.Run(b.ctx, plan, toEnd))

	release := b.holdShuffles()
	b.send(append(inputs(26, 32), input{"names", 0, "unused", `{"k":"unused"}`}))
	var stop func()
	f.Claim, f.Grant, stop = b.serve(plan)
	b.awaitSources("events", "replies", "names", "stock", "owners")
	b.awaitWaitingRows()
	stop()
	release()
	f.Topics = b.dump()
	f.edit("*.shuffle", func(p *partition) { // as weir itself does in time
		p.Start = p.Committed.Offset
		p.Records = slices.DeleteFunc(p.Records, func(m *message) bool { return m.Offset < p.Start })
	})
	encoded := strings.NewReplacer(`{"Offset"`, "\n"+`{"Offset"`, `{"Name"`, "\n"+`{"Name"`, `{"Topic"`, "\n"+`{"Topic"`).Replace(string(must(json.Marshal(f))(t)))
	check(t, os.WriteFile(filepath.Join(f.folder, "cluster.json"), []byte(encoded+"\n"), 0o600))
	check(t, os.RemoveAll(current))
	check(t, os.CopyFS(current, os.DirFS(f.folder)))
}

// These shuffles are read to their ends while the fixture is made. The rows of the first wait for a shard whose own shuffle
// is held. Without the second, no lookup would start.
const (
	waitingShuffle = name + ".served.shuffle"
	indexShuffle   = name + ".names.table.shuffle"
)

// holdShuffles has the broker serve nothing of the other shuffles until release.
func (b *broker) holdShuffles() (release func()) {
	var released atomic.Bool
	held := map[[16]byte]bool{}
	for _, topic := range b.dump() {
		held[[16]byte(topic.ID)] = strings.HasSuffix(topic.Name, ".shuffle") && topic.Name != waitingShuffle && topic.Name != indexShuffle
	}
	b.fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if fetch := request.(*kmsg.FetchRequest); !released.Load() {
			fetch.MaxWaitMillis = 10
			fetch.Topics = slices.DeleteFunc(fetch.Topics, func(t kmsg.FetchRequestTopic) bool { return held[t.TopicID] })
		}
		return nil, nil, false
	})
	return func() { released.Store(true) }
}

func (b *broker) awaitSources(topics ...string) {
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for _, topic := range topics {
		for _, log := range b.fake.PartitionInfos(topic) {
			for ; ; <-poll.C {
				if o, _ := must(b.admin.FetchOffsets(b.ctx, name))(b.T).Lookup(topic, log.Partition); o.At == log.HighWatermark {
					break
				}
			}
		}
	}
}

func (b *broker) awaitWaitingRows() {
	poll := time.NewTicker(20 * time.Millisecond)
	defer poll.Stop()
	for ; ; <-poll.C {
		for _, o := range must(b.admin.FetchOffsets(b.ctx, name))(b.T)[waitingShuffle] {
			if strings.Contains(o.Metadata, `"waiting"`) {
				return
			}
		}
	}
}
