package rows_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/internal/steps/rows"
)

// table runs the step with all keys in one slot, and keeps the rows that its output adds up to.
type table struct {
	*steptest.Harness
	sender step.Sender
	live   map[string]string // values, by packed record
}

func newTable(t *testing.T, c rows.Config) *table {
	tb := &table{Harness: steptest.New(t, "{filter: a > 0}"), live: map[string]string{}}
	env := step.Env{
		Fields: &record.Fields{}, Outputs: []step.Emit{tb.take}, TurnOver: func() bool { return false },
		Fail: func(_ *record.Record, _ step.Reason, err error) { t.Errorf("a dead letter: %v", err) },
	}
	keyed := rows.New(c).(step.Keyed)
	tb.Receiver = keyed.Receiver(env, tb.State)
	tb.sender = keyed.Sender(env, tb)
	return tb
}

func (tb *table) SendToEverySlot(row []byte) { tb.Send(nil, row) }

func (tb *table) take(r *record.Record) {
	if r.Tombstone {
		return
	}
	packed := string(r.Pack(nil))
	if _, live := tb.live[packed]; live != r.Change.Retract {
		tb.Fatalf("%s is emitted with retract=%v, and live is %v", r.AppendJSON(nil), r.Change.Retract, live)
	}
	tb.live[packed] = string(r.AppendJSON(nil))
	if r.Change.Retract {
		delete(tb.live, packed)
	}
}

// change has no key if it is a truncate, and no value if it deletes.
type change struct {
	record.Capture
	key, value string
}

func (tb *table) add(partition, offset int, c change) {
	meta := &record.Meta{Arena: &record.Arena{}, Partition: int32(partition), Offset: int64(offset), Time: c.Millis, Capture: c.Capture}
	if c.key != "" {
		meta.Key = record.OfText(c.key)
		meta.RawKey = []byte(c.key)
	}
	tb.sender.Record(&record.Record{Meta: meta, Body: record.OfObject(c.value), Tombstone: c.value == ""})
}

func (tb *table) want(values map[string]string, otherEntries int) {
	tb.Helper()
	for tb.Fire() {
	}
	got := slices.Sorted(maps.Values(tb.live))
	if want := slices.Sorted(maps.Values(values)); !slices.Equal(got, want) {
		tb.Fatalf("the rows are %v, want %v", got, want)
	}
	entries := 0
	tb.Scan(nil, nil, func(_, _ []byte) bool {
		entries++
		return true
	})
	if entries != len(values)+otherEntries {
		tb.Fatalf("state has %d entries for %d rows, want %d more than rows", entries, len(values), otherEntries)
	}
}

// history makes the changes of a database, and returns the rows that they leave.
func history(random *rand.Rand) (changes []change, final map[string]string) {
	final = map[string]string{}
	for lsn := range uint64(900) {
		c := change{Capture: record.Capture{Log: lsn + 1, Op: record.Created}, key: fmt.Sprint("k", random.IntN(250))}
		_, exists := final[c.key]
		switch {
		case lsn == 400 || random.IntN(600) == 0:
			c.Op = record.Truncated
			c.key = ""
			clear(final)
		case exists && random.IntN(3) == 0:
			c.Op = record.Deleted
			delete(final, c.key)
		default:
			if exists {
				c.Op = record.Updated
			}
			c.value = fmt.Sprintf(`{"k":%q,"v":%d}`, c.key, random.IntN(2))
			final[c.key] = c.value
		}
		changes = append(changes, c)
	}
	return changes, final
}

func TestTruncatesAndReplaysEndRightInAnyOrderOfPartitions(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		changes, final := history(random)
		crash := random.IntN(len(changes))
		changes = slices.Concat(changes[:crash], changes[random.IntN(crash+1):]) // the connector goes back to its last offset
		var partitions [3][]change
		for _, c := range changes {
			partition := random.IntN(len(partitions))
			if c.key != "" {
				partition = int(c.key[len(c.key)-1]) % len(partitions)
			}
			partitions[partition] = append(partitions[partition], c)
		}

		tb := newTable(t, rows.Config{Truncates: true})
		var offsets [3]int
		for left := len(changes); left > 0; {
			p := random.IntN(len(partitions))
			for range min(random.IntN(300), len(partitions[p])-offsets[p]) {
				tb.add(p, offsets[p], partitions[p][offsets[p]])
				offsets[p]++
				left--
				if random.IntN(20) == 0 {
					tb.Fire()
				}
			}
		}
		tb.want(final, 1)
	}
}

func TestATruncateDoesBoundedWorkAndSparesOtherTables(t *testing.T) {
	tb := newTable(t, rows.Config{Truncates: true})
	for i := range 1000 {
		tb.add(0, i, change{record.Capture{Log: 1}, fmt.Sprint(i), fmt.Sprintf(`{"i":%d}`, i)})
	}
	tb.add(0, 1000, change{record.Capture{Log: 1, Table: 7}, "other", `{}`})
	tb.add(1, 0, change{Capture: record.Capture{Log: 2, Op: record.Truncated}})
	if gone := 1001 - len(tb.live); gone == 0 || gone > 100 {
		t.Errorf("one call has deleted %d rows, want a few", gone)
	}
	tb.want(map[string]string{"other": `{}`}, 1)
}

func TestATruncateDoesNotHideTheChangesOfALaterDatabase(t *testing.T) {
	tb := newTable(t, rows.Config{Truncates: true})
	tb.add(0, 0, change{Capture: record.Capture{Log: 9000, Millis: 1000, Op: record.Truncated}})
	tb.add(1, 0, change{record.Capture{Log: 5, Millis: 999}, "old", `{"v":1}`})
	tb.add(1, 1, change{record.Capture{Log: 5, Millis: 86_400_000}, "new", `{"v":2}`})
	tb.want(map[string]string{"new": `{"v":2}`}, 1)
}

func TestASweepDeletesOnlyWhatAPassShouldHaveFound(t *testing.T) {
	tb := newTable(t, rows.Config{})
	row := func(key string) change { return change{key: key, value: fmt.Sprintf(`{"k":%q}`, key)} }
	for offset, key := range strings.Fields("expired found missed") {
		tb.add(0, offset, row(key))
	}
	tb.add(1, 2, row("elsewhere"))
	found := change{record.Capture{Pass: 1, Again: true}, "found", `{"an":"old version"}`}
	tb.add(0, 1, found)
	tb.sender.(step.RowsSender).SweepRows(0, 1, 1)
	tb.sender.Flush()
	tb.want(map[string]string{"expired": row("expired").value, "found": row("found").value, "elsewhere": row("elsewhere").value}, 0)
}

func TestADeletedRowWithoutAKafkaKeyStaysDeletedAndIsThenForgotten(t *testing.T) {
	tb := newTable(t, rows.Config{})
	tb.add(0, 0, change{Capture: record.Capture{Millis: 2000, OwnKey: true}, key: "a"})
	tb.add(1, 0, change{record.Capture{Millis: 1000, OwnKey: true}, "a", `{}`})
	tb.want(nil, 1)
	tb.EndBatch(3_600_000)
	tb.want(nil, 0)
}
