package processor_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/statestore"
)

const globalTable = "table: global"

// loadTwoRows runs a job whose global table then has the rows a and b on disk.
func (j *job) loadTwoRows() {
	j.create("rows", 1, keptForEver)
	j.produce(j.client, j.row(0, "a", `{"id":"x","v":1}`), j.row(0, "b", `{"id":"y","v":2}`))
	j.drain()
}

// wantLookups starts the job once more, and checks how many offsets of the table it reads, and the v of pairs of key and v.
func (j *job) wantLookups(offsetsRead int, pairs ...string) {
	j.Helper()
	want := j.values()
	for pair := range slices.Chunk(pairs, 2) {
		j.send(0, fmt.Sprintf(`{"k":%q}`, pair[0]))
		want = append(want, fmt.Sprintf(`{"k":%q,"v":%s}`, pair[0], pair[1]))
	}
	j.drain()
	j.wantValues(want...)
	counts := regexp.MustCompile(`offsets_read=(\d+)`).FindAllStringSubmatch(j.log.String(), -1)
	if got := counts[len(counts)-1][1]; got != fmt.Sprint(offsetsRead) {
		j.Fatalf("%s offsets of the table were read, want %d", got, offsetsRead)
	}
}

// withDatabase opens the database of a job that has stopped.
func (j *job) withDatabase(use func(*statestore.DB)) {
	db, err := statestore.Open(filepath.Join(j.config.StateDir, j.name, "pebble"), 1<<20, nil)
	j.must(err)
	use(db)
	j.must(db.Close())
}

func TestARestartReadsOnlyWhatIsNewInAGlobalTable(t *testing.T) {
	j := newJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	j.wantLookups(0, "a", "1", "b", "2")

	answers, err := j.admin.UpdatePartitions(t.Context(), 2, j.topic("rows"))
	j.must(errors.Join(err, answers.Error()))
	j.awaitPartitions("rows", 2)
	j.produce(j.client, j.row(0, "a", ""), j.row(1, "c", `{"v":3}`))
	j.wantLookups(2, "a", "null", "b", "2", "c", "3")

	j.edit(looking(globalTable, "  - filter: k != null"))
	j.wantLookups(0, "a", "null", "b", "2", "c", "3")
}

func TestAGlobalTableBeyondItsCacheIsKept(t *testing.T) {
	j := newJob(t, 1, looking(globalTable+", key: id", ""))
	j.config.Memory = 1 << 20
	j.create("rows", 1, keptForEver)
	const rows = 3000
	var records []*kgo.Record
	for i := range rows {
		records = append(records, j.row(0, fmt.Sprint(i), fmt.Sprintf(`{"id":"r%d","v":%d,"pad":"%0500d"}`, i, i, i)))
	}
	j.produce(j.client, records...)
	j.wantLookups(rows, "r0", "0")
	j.wantLookups(0, "r0", "0", "r1500", "1500", "r2999", "2999")
}

func TestAGlobalTableKeepsItsIndex(t *testing.T) {
	j := newJob(t, 1, looking(globalTable+", unwrap: debezium, key: badge", ""))
	change := func(partition int32, id, op string, lsn int, after string) {
		j.produce(j.client, j.row(partition, id, fmt.Sprintf(`{"op":%q,"source":{"table":"t","lsn":%d,"ts_ms":1},"after":%s}`, op, lsn, after)))
	}
	j.create("rows", 2, keptForEver)
	change(0, "1", "c", 10, `{"badge":"old","v":"long"}`)
	change(0, "2", "c", 11, `{"badge":"stays","v":2}`)
	change(1, "2", "d", 5, `null`) // older than the row, so neither it nor its tombstone counts
	j.drain()
	j.produce(j.client, j.row(1, "2", ""))
	change(0, "1", "u", 12, `{"badge":"new","v":"__debezium_unavailable_value"}`)
	j.wantLookups(2, "old", "null", "new", `"long"`, "stays", "2")
}

func TestAGlobalTableIsReadAgainAfterAnEditOfItsSource(t *testing.T) {
	j := newJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	j.edit(looking(globalTable+", key: id", ""))
	j.wantLookups(2, "a", "null", "x", "1")
	j.edit(looking(globalTable+", key: v", ""))
	j.wantLookups(2, "x", "null", "2", "2")
}

func TestAGlobalTableIsReadAgainFromARecreatedTopic(t *testing.T) {
	j := newJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	_, err := j.admin.DeleteTopic(t.Context(), j.topic("rows"))
	j.must(err)
	j.create("rows", 1, keptForEver)
	j.produce(j.client, j.row(0, "b", `{"v":3}`), j.row(0, "c", `{"v":4}`), j.row(0, "d", `{"v":5}`))
	j.wantLookups(3, "a", "null", "b", "3", "d", "5")
}

func TestAGlobalTableLosesTheRowsThatItsTopicHasLost(t *testing.T) {
	j := newJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	j.deleteRecords("rows")
	j.produce(j.client, j.row(0, "b", `{"v":3}`))
	j.config.SkipMissingInput = true
	j.wantLookups(1, "a", "null", "b", "3")
	j.wantLookups(0, "a", "null", "b", "3")
}

// The broker in memory cannot lose records, so it only says once that it has. The copy is at the end of the log, and the
// instance must still wait for that answer.
func TestAGlobalTableIsReadAgainFromATruncatedLog(t *testing.T) {
	j, fake := newFakeJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	j.must(fake.MoveTopicPartition(j.topic("rows"), 0, 0))
	fake.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		response.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{
			Topic: j.topic("rows"), Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 1}},
		}}
		return response, nil, true
	})
	j.wantLookups(2, "a", "1", "b", "2")
	j.wantLogged("a global table is up to date", 2)
}

// Each case leaves some stripes empty, under a checkpoint that must not be trusted.
func TestAGlobalTableIsReadAgainIfItsStripesDisagree(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stripes []int32
		// numbered says that they have the checkpoint of the next flush, and not a zero one.
		numbered bool
	}{
		"a crash during a flush":   {[]int32{0, 1, 2, 3}, true},
		"a crash between flushes":  {[]int32{2}, false},
		"the first release's copy": {[]int32{0, 1, 2, 3, 4}, false},
	} {
		t.Run(name, func(t *testing.T) {
			j := newJob(t, 1, looking(globalTable, ""))
			j.loadTwoRows()
			j.withDatabase(func(db *statestore.DB) {
				for _, stripe := range c.stripes {
					shard, err := db.Shard(statestore.ID{Step: "table/rows", Shard: stripe})
					j.must(err)
					shard.Scan(nil, nil, func(key, _ []byte) bool {
						shard.Delete(key)
						return true
					})
					shard.Changes(func(_, _ []byte) {})
					var at statestore.Checkpoint
					if c.numbered {
						at = shard.Flushed()
						at.Offset++
					}
					j.must(shard.Flush(at))
					shard.Close()
				}
			})
			j.wantLookups(2, "a", "1", "b", "2")
			j.wantLookups(0, "a", "1", "b", "2")
		})
	}
}

func TestADamagedGlobalTableIsReadAgain(t *testing.T) {
	j := newJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	j.withDatabase(func(*statestore.DB) {}) // which turns the write-ahead log into a table
	files, err := filepath.Glob(filepath.Join(j.config.StateDir, j.name, "pebble", "*.sst"))
	j.must(err)
	for _, path := range files {
		j.must(os.WriteFile(path, bytes.Repeat([]byte("damage"), 200), 0o600))
	}
	j.wantLookups(2, "a", "1", "b", "2")
	j.wantLogged("deleting the local copy", 1)
}

func TestAGlobalTableThatIsNoLongerUsedLeavesTheDisk(t *testing.T) {
	j := newJob(t, 1, looking(globalTable, ""))
	j.loadTwoRows()
	wantShards := func(want int) {
		j.withDatabase(func(db *statestore.DB) {
			ids, err := db.List()
			if err != nil || len(ids) != want {
				t.Errorf("the disk has %v, want %d shards: %v", ids, want, err)
			}
		})
	}
	wantShards(5)
	j.edit(copying)
	j.drain()
	wantShards(0)
}

func TestAGlobalTableGainsARowWhoseSchemaCameLate(t *testing.T) {
	j := newJob(t, 1, looking(globalTable+", format: avro", ""))
	j.create("rows", 1, keptForEver)
	registry := j.useRegistry()
	id := registry.add("rows", recordSchema("Row", `{"name":"v","type":"long"}`))
	j.sendKeyed("rows", "a", framed(id, avroLong(1)), "b", framed(id+1, avroLong(2)))
	j.wantLookups(2, "a", "1", "b", "null")
	registry.add("later", recordSchema("Later", `{"name":"v","type":"long"}`))
	j.wantLookups(2, "a", "1", "b", "2")
	j.wantLookups(0, "a", "1", "b", "2")
}
