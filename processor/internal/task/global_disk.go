package task

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/compaction"
	"github.com/weirstream/weir/statestore"
)

// A global table's copy is kept on disk, with the position up to which it has each partition.
//
// Its stripes are flushed one by one, so a crash can leave them at different positions. Each Flush therefore gives all of
// them the same checkpoint: a digest of what the rows were made from, and the number of that Flush. A stripe that has to
// be flushed in between gets a zero checkpoint. A copy is used again only if all checkpoints agree and have the digest
// that is wanted. Any other is dropped, and the table is read from its start.

// globalVersion is part of the digest. Raise it when the same messages would give other rows, or another layout.
const globalVersion = 1

// positionsKey is in the index's stripe, where all other keys start with a zero.
var positionsKey = []byte("positions")

// GlobalPosition is how far a partition of a global table has been read.
type GlobalPosition struct {
	// Offset is the next to read, and Epoch the leader epoch of the record before it.
	Offset int64 `json:"offset"`
	Epoch  int32 `json:"epoch"`
	compaction.Pass
	// Deleted is the hash of the last message's key if that was a Debezium delete, whose tombstone may follow.
	Deleted uint64 `json:"deleted,omitempty"`
}

// stripeID has a prefix, since a renamed step may still be stored under the table's bare name.
func stripeID(source *graph.Source, stripe int) statestore.ID {
	return statestore.ID{Step: "table/" + source.Name, Shard: int32(stripe)}
}

// HoldsGlobal reports whether a shard on disk is part of one of a graph's global tables.
func HoldsGlobal(g *graph.Graph, id statestore.ID) bool {
	return slices.ContainsFunc(g.Sources, func(source *graph.Source) bool {
		return source.Table == graph.Global && id.Step == stripeID(source, 0).Step
	})
}

// digestOfGlobal covers all that decides which rows a topic's messages give.
func digestOfGlobal(source *graph.Source, origin string) [16]byte {
	parts := []string{origin, source.TableDefinition()}
	for _, in := range []format.Input{source.Values, source.Keys} {
		parts = append(parts, in.Codec.String(), schemaText(in.Schema), schemaText(in.Reader))
	}
	var reads []string
	for _, field := range source.Reads {
		reads = append(reads, field.Name)
	}
	slices.Sort(reads)
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %t %t", globalVersion, parts, reads, source.NamesDeleted, source.KeyColumns))
	return [16]byte(sum[:])
}

func schemaText(schema format.Schema) string {
	if schema == nil {
		return ""
	}
	return schema.Text()
}

// load opens the stripes as they were last flushed, or empty if they cannot be used.
func (g *Global) load() error {
	if err := g.openStripes(); err != nil {
		return err
	}
	agree := true
	for i := range g.stripes {
		at := g.stripes[i].Flushed()
		agree = agree && at.Log == g.checkpoint.Log && at == g.stripes[0].Flushed()
		g.checkpoint.Offset = max(g.checkpoint.Offset, at.Offset) // no number is used twice
	}
	index := &g.stripes[stripes]
	if agree && json.Unmarshal(index.Get(positionsKey), &g.positions) == nil {
		g.flushed = slices.Clone(g.positions)
		return nil
	}
	g.positions = nil
	if err := index.Err(); err != nil {
		return err
	}
	if err := g.Drop(); err != nil {
		return err
	}
	return g.openStripes()
}

func (g *Global) openStripes() (err error) {
	for i := 0; i < len(g.stripes) && err == nil; i++ {
		g.stripes[i].Shard, err = g.db.Shard(stripeID(g.source, i))
	}
	return err
}

// Position returns that of a partition, which is zero if none of it has been read. The caller of Apply keeps its Offset,
// Epoch and Pass up to date. It is valid until a later partition is first used.
func (g *Global) Position(partition int32) *GlobalPosition {
	for int(partition) >= len(g.positions) {
		g.positions = append(g.positions, GlobalPosition{})
	}
	return &g.positions[partition]
}

// ShouldFlush reports whether a Flush is due, to make room in a cache or because the stripes on disk disagree.
func (g *Global) ShouldFlush() (due bool) {
	for i := range g.stripes {
		s := g.stripes[i].lease()
		due = due || s.flushedAlone || s.ShouldFlush()
		s.Unlock()
	}
	return due
}

// Flush writes the copy to disk with its positions, which must cover exactly the messages that Apply has taken. It does
// not once a row has been left out for want of its schema, which the registry may have by the next start.
func (g *Global) Flush() error {
	if g.schemas.missed || slices.Equal(g.positions, g.flushed) {
		return nil
	}
	encoded, err := json.Marshal(g.positions)
	if err != nil {
		return err
	}
	g.checkpoint.Offset++
	for i := range g.stripes {
		s := g.stripes[i].lease()
		if i == stripes {
			s.Put(positionsKey, encoded)
		}
		err = s.flush(g.checkpoint)
		s.Unlock()
		if err != nil {
			return err
		}
	}
	g.flushed = append(g.flushed[:0], g.positions...)
	return g.db.Sync() // or a crash would keep the large flushes, which are durable at once, and lose the small ones
}

func (s *stripe) flush(at statestore.Checkpoint) error {
	s.Changes(func(_, _ []byte) {})
	s.flushedAlone = at == statestore.Checkpoint{}
	return s.FlushShared(at, &s.Mutex)
}

// makeRoom empties a full cache. Changes leave it only if evicting what is on disk already was not enough.
func (s *stripe) makeRoom() error {
	if s.OverBudget() {
		s.Evict()
	}
	if s.OverBudget() && s.HasUnflushed() {
		return s.flush(statestore.Checkpoint{})
	}
	return s.Err()
}

// Drop closes the copy, and deletes it from the disk.
func (g *Global) Drop() (err error) {
	g.Close()
	for i := 0; i < len(g.stripes) && err == nil; i++ {
		err = g.db.Drop(stripeID(g.source, i))
	}
	return err
}
