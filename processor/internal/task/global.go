package task

import (
	"errors"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/debezium"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/lookup"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/statestore"
)

// stripes is the number of parts, each with a lock, that a global table is split into, since even a read changes a
// shard's cache.
const stripes = 4

// Global is an instance's copy of a global table. Every instance reads the topic for itself, outside any
// transaction. It passes over a row that is wrong, for which the source's own task writes the one dead letter.
type Global struct {
	// stripes has the rows by their keys, and last the table's index.
	stripes [stripes + 1]stripe

	db     *statestore.DB
	source *graph.Source

	// The rest is for the one goroutine that calls Apply and Flush.
	reader *format.Reader
	record *record.Record
	loader *lookup.Loader
	// flushed has the positions that were written with the last checkpoint.
	positions, flushed []GlobalPosition
	checkpoint         statestore.Checkpoint
	schemas            schemaWatch
}

type stripe struct {
	sync.Mutex
	*statestore.Shard
	flushedAlone bool // since the table's last Flush
}

const rowLeftOut = "a global table leaves out a row that it cannot complete, so lookups will not find it"

// OpenGlobal returns the copy of a table that is on disk, or else an empty one. origin stands for where the messages and
// their schemas come from. A copy with another origin is not used.
func OpenGlobal(db *statestore.DB, g *graph.Graph, source *graph.Source, origin string, warnings *Warnings) (*Global, error) {
	incoming := source.Incoming
	incoming.Captures = true
	table := &Global{
		db: db, source: source, checkpoint: statestore.Checkpoint{Log: digestOfGlobal(source, origin)},
		reader: format.NewReader(incoming, source.Reads, nil),
		record: record.New(g.Fields, &record.Meta{Topic: source.Topic, Watermark: record.NoTime, Arena: &record.Arena{}}),
	}
	var index *lookup.IndexConfig
	if source.Indexed() {
		index = &lookup.IndexConfig{Table: source.Name, Key: source.Key, Debezium: source.Debezium}
	}
	fail := func(_ *record.Record, _ step.Reason, err error) { warnings.warn(source.Name, rowLeftOut, "error", err) }
	table.loader = lookup.NewLoader(table, index, step.Env{Fields: g.Fields, Reads: source.Reads, Fail: fail})
	if err := table.load(); err != nil {
		table.Close()
		return nil, err
	}
	return table, nil
}

// Close ends the use of the copy, and forgets what is not flushed.
func (g *Global) Close() {
	for i := range g.stripes {
		if shard := g.stripes[i].Shard; shard != nil {
			shard.Close()
			g.stripes[i].Shard = nil
		}
	}
}

// Rows implements lookup.Copy.
func (g *Global) Rows(key []byte) lookup.Lease { return g.stripes[shuffle.Slot(key)%stripes].lease() }

// Index implements lookup.Copy.
func (g *Global) Index() lookup.Lease { return g.stripes[stripes].lease() }

func (s *stripe) lease() *stripe {
	s.Lock()
	return s
}

// Release implements lookup.Lease.
func (s *stripe) Release() error {
	defer s.Unlock()
	return s.makeRoom()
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
	_, err := decode(g.reader, m, r)
	switch {
	case isPending(err):
	case errors.Is(err, debezium.ErrTruncate):
		return g.loader.Apply(r)
	case err != nil || !r.Tombstone && len(r.Decoded().Text()) > lookup.MaxRowBytes:
		err = g.reader.ReadKey(m, r) // the row before it is outdated
	}
	switch {
	case isPending(err):
		return err
	case err != nil || len(r.Key.Text()) > lookup.MaxKeyBytes || g.echoes(partition, m):
		return nil
	}
	return g.loader.Apply(r)
}

// echoes reports whether m is the tombstone that Debezium sends after a delete, whose row is already gone.
func (g *Global) echoes(partition int32, m *record.Message) bool {
	at := g.Position(partition)
	deleted := at.Deleted
	at.Deleted = 0
	if !g.record.Tombstone {
		return false
	}
	key := xxhash.Sum64(m.Key) | 1
	if m.Value != nil {
		at.Deleted = key
	}
	return m.Value == nil && key == deleted
}

// Row implements step.Global.
func (g *Global) Row(dst, key []byte) []byte {
	rows := g.Rows(key)
	dst = lookup.Find(rows, dst, key)
	_ = rows.Release() // the shard remembers a failure, for Err
	return dst
}

// AnyKey implements step.Global.
func (g *Global) AnyKey() (found []byte) {
	for i := 0; i < stripes && found == nil; i++ {
		s := g.stripes[i].lease()
		found = lookup.AnyKey(s)
		s.Unlock()
	}
	return found
}

// Err returns the failure, if any, that may have made a row look missing.
func (g *Global) Err() (err error) {
	for i := range g.stripes {
		s := g.stripes[i].lease()
		err = errors.Join(err, s.Err())
		s.Unlock()
	}
	return err
}
