package task

import (
	"errors"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/redact"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/statestore"
)

// stripes is the number of parts, each with a lock, that a global table is split into, since even a read changes a
// shard's cache.
const stripes = 4

// Global is an instance's copy of a global table. Every instance reads the topic for itself, from its start and outside
// any transaction. It passes over a row that is wrong, for which the source's own task writes the one dead letter.
type Global struct {
	source   *graph.Source
	warnings *Warnings
	stripes  [stripes]stripe

	// For Apply alone.
	reader     *format.Reader
	echo       echo
	record     *record.Record
	key, value []byte
}

type stripe struct {
	sync.Mutex
	shard *statestore.Shard
}

// OpenGlobal returns the empty copy of a table.
func OpenGlobal(db *statestore.DB, g *graph.Graph, source *graph.Source, warnings *Warnings) (*Global, error) {
	table := &Global{
		source: source, warnings: warnings, reader: format.NewReader(source.Incoming, source.Reads, nil),
		record: record.New(g.Fields, &record.Meta{Topic: source.Topic, Arena: &record.Arena{}}),
	}
	for i := range table.stripes {
		id := statestore.ID{Step: "table/" + source.Name, Shard: int32(i)} // a renamed step may still be stored under the bare name
		err := db.Drop(id)
		if err == nil {
			table.stripes[i].shard, err = db.Shard(id)
		}
		if err != nil {
			table.Close()
			return nil, err
		}
	}
	return table, nil
}

// Close ends the use of the copy.
func (g *Global) Close() {
	for i := range g.stripes {
		if shard := g.stripes[i].shard; shard != nil {
			shard.Close()
		}
	}
}

func (g *Global) lock(key []byte) *stripe {
	s := &g.stripes[shuffle.Slot(key)%stripes]
	s.Lock()
	return s
}

// Apply takes in a message of the table's topic. It is for one goroutine. After a format.Pending, the message is
// to be offered again.
func (g *Global) Apply(partition int32, m *record.Message) error {
	r := g.record
	r.Arena.Reset()
	r.RawKey = m.Key
	r.Headers = m.Headers
	r.Time = m.Timestamp
	r.Partition = partition
	r.Offset = m.Offset
	if _, err := decode(g.reader, m, r); isPending(err) {
		return err
	} else if err != nil || !g.readKey() || g.echo.repeats(m, r) {
		return nil
	}
	s := g.lock(g.key)
	defer s.Unlock()
	g.value = step.AppendOrigin(g.value[:0], r.Meta)
	switch stored := s.shard.Get(g.key); {
	case stored != nil && !step.Replaces(g.value, stored):
	case !r.Tombstone:
		g.value = record.AppendValue(g.value, r.Value())
		s.shard.Put(g.key, g.value)
	case stored != nil:
		s.shard.Delete(g.key)
	case g.source.KeyInValue():
		g.warnings.warn(g.source.Name, step.StrayTombstone, "key", redact.Key(step.FormatTextKey(g.key)))
		g.warnings.count(&tally{{step: g.source.Name, what: tombstones, n: 1}})
	}
	return s.spill()
}

// readKey reports whether the row, or the deletion, has a usable key.
func (g *Global) readKey() (ok bool) {
	if _, err := setRowKey(g.source, g.record); err != nil {
		return false
	}
	g.key, ok = step.AppendTextKey(g.key[:0], g.record.Key, g.record.Arena)
	return ok
}

// spill makes room in a full cache. Nothing reads the checkpoint, since the copy is made anew at each start.
func (s *stripe) spill() error {
	if !s.shard.OverBudget() {
		return s.shard.Err()
	}
	s.shard.Changes(func(_, _ []byte) {})
	return s.shard.Flush(statestore.Checkpoint{})
}

// Row implements step.Global.
func (g *Global) Row(dst, key []byte) []byte {
	s := g.lock(key)
	defer s.Unlock()
	if stored := s.shard.Get(key); stored != nil {
		dst = append(dst, stored[step.OriginBytes:]...)
	}
	_ = s.spill() // the shard remembers a failure, for Err
	return dst
}

// AnyKey implements step.Global.
func (g *Global) AnyKey() (found []byte) {
	g.each(func(shard *statestore.Shard) {
		shard.Scan(nil, nil, func(key, _ []byte) bool {
			found = slices.Clone(key)
			return false
		})
	})
	return found
}

// Err returns the failure, if any, that may have made a row look missing.
func (g *Global) Err() (err error) {
	g.each(func(shard *statestore.Shard) { err = errors.Join(err, shard.Err()) })
	return err
}

func (g *Global) each(visit func(*statestore.Shard)) {
	for i := range g.stripes {
		s := &g.stripes[i]
		s.Lock()
		visit(s.shard)
		s.Unlock()
	}
}
