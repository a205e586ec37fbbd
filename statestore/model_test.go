package statestore

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

type timer struct {
	deadline int64
	key      string
}

func (a timer) compare(b timer) int {
	return cmp.Or(cmp.Compare(a.deadline, b.deadline), cmp.Compare(a.key, b.key))
}

// referenceModel is the naive model of a shard.
type referenceModel struct {
	entries map[string]string
	timers  map[timer]string
}

func newReferenceModel() referenceModel {
	return referenceModel{map[string]string{}, map[timer]string{}}
}

func (m referenceModel) clone() referenceModel {
	return referenceModel{maps.Clone(m.entries), maps.Clone(m.timers)}
}

func (m referenceModel) equal(o referenceModel) bool {
	return maps.Equal(m.entries, o.entries) && maps.Equal(m.timers, o.timers)
}

// apply takes a key as the changelog and Pebble have it.
func (m referenceModel) apply(key, value []byte) {
	switch {
	case key[0] == entryTag && value == nil:
		delete(m.entries, string(key[1:]))
	case key[0] == entryTag:
		m.entries[string(key[1:])] = string(value)
	case key[0] == timerTag:
		deadline, name := splitTimer(key)
		m.timers[timer{deadline, string(name)}] = string(value)
		if value == nil {
			delete(m.timers, timer{deadline, string(name)})
		}
	}
}

func (m referenceModel) scan(prefix, from string) (pairs []string) {
	var keys []string
	for key := range m.entries {
		if strings.HasPrefix(key, prefix) && key >= prefix+from {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		pairs = append(pairs, key+"="+m.entries[key])
	}
	return pairs
}

func (m referenceModel) timersFrom(first timer) []timer {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(m.timers), timer.compare), func(at timer) bool { return at.compare(first) < 0 })
}

func scanned(s *Shard, prefix, from string) (pairs []string) {
	s.Scan([]byte(prefix), []byte(from), func(key, value []byte) bool {
		pairs = append(pairs, string(key)+"="+string(value))
		return true
	})
	return pairs
}

// trial is a shard beside its reference models.
type trial struct {
	*testing.T
	*rand.Rand
	db   *DB
	id   ID
	s    *Shard
	log  [][2][]byte
	held func() // the write of a flush that is kept under way
	keys int
	// hidden starts the keys of the timers that are hidden, unless it is empty.
	hidden string
	met    map[string]bool

	model, logged, flushed referenceModel
}

// Shards that share a budget must match their reference models through commits, flushes, evictions, aborts and rebuilds.
func TestShardMatchesReferenceModel(t *testing.T) {
	met := map[string]bool{}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { runAgainstModels(t, rand.New(rand.NewPCG(seed, 1)), met) })
	}
	for _, path := range []string{"compaction in a batch", "compaction in a flush", "filter", "no filter", "preload", "waiting", "range deletion", "fired from disk", "renewal"} {
		if !met[path] {
			t.Errorf("no trial met this: %s", path)
		}
	}
}

func runAgainstModels(t *testing.T, random *rand.Rand, met map[string]bool) {
	db := open(t, "", 1<<20)
	db.cache = 2 * minShare
	var trials []*trial
	for i, keys := range []int{3, 25, 250} {
		r := &trial{T: t, Rand: random, db: db, id: ID{"step", int32(i)}, keys: keys, met: met, logged: newReferenceModel(), flushed: newReferenceModel()}
		r.reopen()
		trials = append(trials, r)
	}
	for range 400 {
		r := trials[random.IntN(len(trials))]
		if random.IntN(3) == 0 {
			r.s.cache.fired.count = leastRange
		}
		if random.IntN(10) == 0 {
			r.hidden = []string{"", "", "ab"}[random.IntN(3)]
			r.s.HideTimers(r.hides)
		}
		for range random.IntN(100) {
			r.act()
		}
		r.audit()
		r.endBatch()
		r.audit()
		var sum int64
		for _, r := range trials {
			sum += r.s.cache.bytes()
		}
		if sum != db.cached.Load() {
			t.Fatalf("the shards have %d bytes, and the database counts %d", sum, db.cached.Load())
		}
	}
	for _, r := range trials {
		r.close()
	}
	must(t, db.Close())
}

// key shares more than a rank with some others.
func (r *trial) key() string {
	return fmt.Sprint([]string{"aa", "ab", "\xff\xff", "aa-0123456789abcdef-"}[r.IntN(4)], r.IntN(r.keys))
}

func (r *trial) put(key string) {
	size := r.IntN(3) * r.IntN(400)
	switch n := r.IntN(2000); {
	case n == 0:
		size = mostChunk + r.IntN(16) - 8
	case n < 40:
		size = r.IntN(leastGarbage)
	case n < 600:
		size = len(r.model.entries[key])%2000 + r.IntN(40)
	}
	value := bytes.Repeat([]byte{byte('a' + r.IntN(26))}, size)
	r.s.Put([]byte(key), value)
	r.model.entries[key] = string(value)
}

func (r *trial) remove(key string) {
	before := r.s.cache.entries.filled
	r.s.Delete([]byte(key))
	delete(r.model.entries, key)
	if r.s.cache.entries.filled < before {
		r.met["compaction in a batch"] = true
		r.meet("compaction in a flush", r.held != nil)
	}
}

func (r *trial) meet(path string, met bool) { r.met[path] = r.met[path] || met }

func (r *trial) get(read func([]byte) []byte, key string) {
	want, exists := r.model.entries[key]
	if got := read([]byte(key)); string(got) != want || exists != (got != nil) {
		r.Fatalf("%q has %.20q, want %.20q, exists %v", key, got, want, exists)
	}
}

func (r *trial) clearTimer(at timer) {
	r.s.ClearTimer(at.deadline, []byte(at.key))
	delete(r.model.timers, at)
}

func (r *trial) act() {
	key := r.key()
	at := timer{r.Int64N(10) - 5, key}
	switch n := r.IntN(100); {
	case n < 28:
		r.put(key)
	case n < 44:
		r.remove(key)
	case n < 58:
		r.get(r.s.Get, key)
	case n < 63:
		r.get(r.s.Peek, key)
	case n < 64: // state that comes and goes
		key = fmt.Sprint("brief", r.Uint64())
		r.s.Put([]byte(key), make([]byte, leastGarbage))
		r.remove(key)
	case n < 67:
		r.scan(key[:r.IntN(len(key)+1)], "1"[:r.IntN(2)])
	case n < 86:
		value := bytes.Repeat([]byte{byte('a' + r.IntN(26))}, r.IntN(3)*r.IntN(400))
		r.s.PutTimer(at.deadline, []byte(key), value)
		r.model.timers[at] = string(value)
	case n < 90:
		want, exists := r.model.timers[at]
		if got := r.s.GetTimer(at.deadline, []byte(key)); string(got) != want || exists != (got != nil) {
			r.Fatalf("the timer %v has %.20q, want %.20q, exists %v", at, got, want, exists)
		}
	case n < 93:
		r.clearTimer(at)
	case n < 94:
		r.scanTimers(at)
	default:
		for range 1 + r.IntN(50)/49*30 {
			r.fire()
		}
	}
}

func (r *trial) hides(key []byte) bool {
	return r.hidden != "" && strings.HasPrefix(string(key), r.hidden)
}

func (r *trial) fire() {
	want := timer{deadline: math.MaxInt64}
	for at := range r.model.timers {
		if at.compare(want) < 0 && !r.hides([]byte(at.key)) {
			want = at
		}
	}
	deadline, name, ok := r.s.NextTimer()
	if ok != (want.key != "") || ok && (timer{deadline, string(name)}) != want {
		r.Fatalf("NextTimer = %d %q %v, want %v", deadline, name, ok, want)
	}
	if !ok {
		return
	}
	if got := r.s.TakeTimer(); got == nil || string(got) != r.model.timers[want] {
		r.Fatalf("the timer %v fires with %.20q, want %.20q", want, got, r.model.timers[want])
	}
	delete(r.model.timers, want)
	r.meet("range deletion", len(r.s.cache.fired.end) > 0 && r.held != nil)
	r.meet("fired from disk", len(r.s.cache.fired.unlogged) > 0)
}

// scan writes as it goes. What it has written ahead of itself it may or may not see.
func (r *trial) scan(prefix, from string) {
	want := r.model.scan(prefix, from)
	written := map[string]bool{}
	var got []string
	r.s.Scan([]byte(prefix), []byte(from), func(name, value []byte) bool {
		got = append(got, string(name)+"="+string(value))
		key := string(name)
		if r.IntN(2) == 0 {
			key = r.key()
		}
		switch r.IntN(20) {
		case 0:
			r.put(key)
		case 1:
			r.remove(key)
		case 2:
			r.get(r.s.Get, key)
			return true
		default:
			return true
		}
		written[key] = written[key] || key > string(name)
		return true
	})
	unsure := func(pair string) bool { return written[pair[:strings.IndexByte(pair, '=')]] }
	got = slices.DeleteFunc(got, unsure)
	want = slices.DeleteFunc(want, unsure)
	if !slices.Equal(got, want) {
		r.Fatalf("Scan(%q, %q) gave %.30q, want %.30q", prefix, from, got, want)
	}
	r.meet("waiting", slices.ContainsFunc(r.s.cache.entries.order.waiting, func(refs []ref) bool { return len(refs) > 0 }))
}

func (r *trial) scanTimers(first timer) {
	want := r.model.timersFrom(first)
	most := 1 + r.IntN(60)
	var got []timer
	r.s.ScanTimers(first.deadline, []byte(first.key), func(item Item) bool {
		got = append(got, timer{item.Deadline, string(item.Key)})
		if r.IntN(10) == 0 {
			r.clearTimer(got[len(got)-1])
		}
		return len(got) < most
	})
	want = want[:min(most, len(want))]
	if !slices.Equal(got, want) {
		r.Fatalf("ScanTimers(%v) gave %v, want %v", first, got, want)
	}
}

// audit works out again what the tables keep count of.
func (r *trial) audit() {
	for _, t := range []*table{&r.s.cache.entries, &r.s.cache.timers} {
		size := 16*len(t.slots) + 8*len(t.evicted) + 8*len(t.renewal.next)
		filled := 0
		garbage := 0
		count := 0
		for _, chunk := range t.chunks {
			size = size + cap(chunk)
			filled = filled + len(chunk)
		}
		garbage = filled
		for e := range all(t.chunks) {
			count++
			if !e.gone() {
				garbage -= e.size()
			}
		}
		dirty := 0
		for _, at := range t.unflushed {
			dirty += t.at(at).size()
		}
		got := fmt.Sprint(t.bytes, t.filled, t.garbage, t.dirty, t.count)
		if want := fmt.Sprint(size, filled, garbage, dirty, count); got != want {
			r.Fatalf("bytes, filled, garbage, dirty and count are %s, want %s", got, want)
		}
		r.meet("renewal", t.renewal.keys > 0)
		r.meet("filter", t.evicted != nil)
		r.meet("no filter", t.evicted == nil && !t.complete)
	}
}

func (r *trial) endBatch() {
	n := r.IntN(100)
	if n < 4 { // an abort, which may lose the disk too
		r.close()
		if n == 0 {
			must(r, r.db.Drop(r.id))
			r.flushed = newReferenceModel()
		}
		r.reopen()
		return
	}
	r.s.Changes(func(key, value []byte) {
		r.log = append(r.log, [2][]byte{bytes.Clone(key), bytes.Clone(value)})
		r.logged.apply(key, value)
	})
	if !r.logged.equal(r.model) {
		r.Fatal("the changelog alone does not give the committed state")
	}
	at := Checkpoint{Offset: int64(len(r.log))}
	switch {
	case n < 12:
		r.release()
		must(r, r.s.Flush(at))
	case n < 30:
		r.release()
		r.s.awaitFlush()
		r.held = r.s.prepareFlush(at)
	case n < 40 || r.s.OverBudget():
		r.release()
		must(r, r.s.StartFlush(at))
	}
	if r.s.Flushed() == at {
		r.flushed = r.logged.clone()
	}
	if n < 12 {
		r.checkDisk()
	}
}

func (r *trial) release() {
	if r.held != nil {
		r.held()
		r.held = nil
	}
}

func (r *trial) close() {
	r.release()
	r.s.Close()
	must(r, r.s.Err())
	r.checkDisk()
}

func (r *trial) checkDisk() {
	it, err := r.db.pebble.NewIter(nil)
	must(r, err)
	disk := newReferenceModel()
	prefix := r.id.prefix()
	for it.SeekGE(prefix); it.Valid() && bytes.HasPrefix(it.Key(), prefix); it.Next() {
		disk.apply(it.Key()[len(prefix):], append([]byte{}, it.Value()...))
	}
	must(r, it.Close())
	if !disk.equal(r.flushed) {
		r.Fatal("Pebble alone does not give the state that was flushed")
	}
}

// reopen flushes in the midst of the changelog, as a restore does.
func (r *trial) reopen() {
	var err error
	r.s, err = r.db.Shard(r.id)
	must(r, err)
	r.s.HideTimers(r.hides)
	r.meet("preload", r.s.cache.entries.complete && r.s.cache.entries.count > 0)
	state := r.flushed.clone()
	for offset := r.s.Flushed().Offset; offset < int64(len(r.log)); offset++ {
		change := r.log[offset]
		at := Checkpoint{Offset: offset + 1}
		must(r, r.s.apply(change[0], change[1]))
		state.apply(change[0], change[1])
		if r.s.OverBudget() {
			must(r, r.s.StartFlush(at))
			if r.s.Flushed() == at {
				r.flushed = state.clone()
			}
		}
	}
	r.model = r.logged.clone()
}
