package join

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// probeRows is the most rows that one call visits. The task looks at its budget only between calls.
const probeRows = 64

// leastID is where a probe starts.
var leastID = rowID{time: math.MinInt64}

// regularProbe applies one change at a time to the state and to the results.
//
// It first retracts the result that the old row is by itself, then visits the other side, and last inserts the result that
// the new row is by itself. Only then does the key's summary count the change, and the old row go.
type regularProbe struct {
	*regular
	store   regularStore
	results results
	// Three records are needed at once: the old row, the new one, and the one that is visited.
	olds, news, others [2]*record.Unpacker

	change         change
	oldRow, newRow *record.Record // nil where the change has none
	packed         []byte         // of the new row
	matches        uint64         // of the new row, so far

	// Of this call.
	rowsLeft, bytesLeft int
	ownBytes            int
	resumed, paused     bool
	next                rowID // the row before which it has paused
	timer               []byte
}

func newRegularProbe(j *regular, env step.Env, state step.State) *regularProbe {
	p := &regularProbe{
		regular: j, store: regularStore{state: state, manyToOne: j.isManyToOne()},
		results: results{emitter: newEmitter(j.pairing, env), join: j, state: state},
	}
	for _, s := range [...]side{fromSide, withSide} {
		p.olds[s] = newUnpacker(env, s)
		p.news[s] = newUnpacker(env, s)
		p.others[s] = newUnpacker(env, s)
	}
	return p
}

// start applies a change under the key that is open. Its ids are those under which its rows are stored.
func (p *regularProbe) start(c change, old storedRow, packed []byte) error {
	if err := p.prepare(c, old.packed, packed); err != nil {
		return err
	}
	if c.removes && !p.appendOnly() && p.emitsAlone(c.side, p.isMatched(c.side, old.matches)) {
		p.results.retract(pairOf(c.side, p.oldRow, nil))
	}
	if !p.affectsOthers() {
		p.finish()
		return nil
	}
	return p.run(leastID)
}

// resume goes on with a probe that has paused, given the end of its timer.
func (p *regularProbe) resume(timer []byte) (err error) {
	in := codec.Read(timer)
	c := readChange(&in)
	next := readRowID(&in)
	matches := in.Uvarint()
	if in.Err() != nil {
		return fmt.Errorf("reading a timer: %w", in.Err())
	}
	var removed, added storedRow
	if c.removes {
		removed, err = p.store.get(c.side, c.old)
	}
	if err == nil && c.adds {
		added, err = p.store.get(c.side, c.pausedID())
	}
	if err == nil {
		err = p.prepare(c, removed.packed, added.packed)
	}
	if err != nil {
		return err
	}
	p.matches = matches
	p.resumed = true
	return p.run(next)
}

// prepare unpacks the rows of a change, and starts a call's budget.
func (p *regularProbe) prepare(c change, oldPacked, newPacked []byte) (err error) {
	p.change = c
	p.oldRow = nil
	p.newRow = nil
	p.packed = newPacked
	p.matches = 0
	p.rowsLeft = probeRows
	p.bytesLeft = bytesPerCall
	p.ownBytes = len(oldPacked) + len(newPacked)
	p.resumed = false
	p.paused = false
	p.results.retracted = false
	p.results.changeTime = c.time
	if c.removes {
		p.oldRow, err = p.olds[c.side].Unpack(oldPacked)
	}
	if err == nil && c.adds {
		p.newRow, err = p.news[c.side].Unpack(newPacked)
	}
	return err
}

// isMatched reports whether a row has a match, given the number that it has counted.
func (p *regularProbe) isMatched(s side, matches uint64) bool {
	if p.countsMatches(s) || p.emitsOnce() {
		return matches > 0
	}
	return p.store.sides[s.other()].rows > 0
}

// rowsAfter returns the number of rows that the changed side will have.
func (p *regularProbe) rowsAfter() uint64 {
	return p.store.sides[p.change.side].rows + one(p.change.adds) - one(p.change.removes)
}

func one(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// affectsOthers reports whether the other side has to be visited.
func (p *regularProbe) affectsOthers() bool {
	switch c := &p.change; {
	case p.appendOnly(): // an expiry takes nothing back
		return c.adds
	case p.emitsPairs():
		return true
	case c.side == fromSide:
		return p.where != nil && c.adds
	default:
		return p.where != nil || (p.store.sides[withSide].rows == 0) != (p.rowsAfter() == 0)
	}
}

func (p *regularProbe) run(first rowID) error {
	c := &p.change
	if err := p.store.each(c.side.other(), first, p); err != nil {
		return err
	}
	if !p.paused {
		p.finish()
		return nil
	}
	if c.adds && !p.resumed {
		p.store.put(c.side, c.pausedID(), storedRow{packed: p.packed})
	}
	p.store.save()
	p.timer = append(append(p.timer[:0], p.store.key...), probeTimer)
	p.timer = binary.AppendUvarint(p.next.append(c.append(p.timer)), p.matches)
	p.store.state.SetTimer(step.Now, p.timer)
	return nil
}

// enter unpacks a row of the other side. It returns nil, and pauses, once the call has done its share.
func (p *regularProbe) enter(id rowID, row storedRow) (*record.Record, error) {
	if p.rowsLeft == 0 || p.bytesLeft <= 0 {
		p.paused = true
		p.next = id
		return nil, nil
	}
	p.rowsLeft--
	p.bytesLeft -= p.ownBytes + len(row.packed)
	return p.others[p.change.side.other()].Unpack(row.packed)
}

// pairs reports whether a row of the changed side, if there is one, matches a row of the other.
func (p *regularProbe) pairs(own, other *record.Record, isNew bool) bool {
	if own == nil {
		return false
	}
	// The watermark decides when a row goes, and append-only results must not depend on how fast that moves.
	if p.ttl > 0 && p.appendOnly() && max(own.Time-other.Time, other.Time-own.Time) >= p.ttl {
		return false
	}
	both := pairOf(p.change.side, own, other)
	return p.results.satisfies(both[fromSide], both[withSide], isNew)
}

// visit emits the difference that the change makes to the results of a row of the other side.
func (p *regularProbe) visit(id rowID, row storedRow) (more bool, err error) {
	other, err := p.enter(id, row)
	if other == nil {
		return false, err
	}
	own := p.change.side
	s := own.other()
	lost := p.pairs(p.oldRow, other, false)
	gained := p.pairs(p.newRow, other, true)
	p.matches += one(gained)
	if p.emitsOnce() {
		if gained && s == fromSide {
			p.results.insert(pair{fromSide: other})
			p.remove(s, id)
		}
		return !gained || s == fromSide, nil
	}

	before := p.store.sides[own].rows
	after := p.rowsAfter()
	if p.countsMatches(s) {
		before = row.matches
		after = row.matches + one(gained) - one(lost)
	}
	wasAlone := p.emitsAlone(s, before > 0)
	isAlone := p.emitsAlone(s, after > 0)
	if wasAlone && !isAlone {
		p.results.retract(pairOf(s, other, nil))
	}
	if lost && p.emitsPairs() {
		p.results.retract(pairOf(s, other, p.oldRow))
	}
	if gained && p.emitsPairs() {
		p.results.insert(pairOf(s, other, p.newRow))
	}
	if isAlone && !wasAlone {
		p.results.insert(pairOf(s, other, nil))
	}
	if p.countsMatches(s) && after != before {
		row.matches = after
		p.store.put(s, id, row)
	}
	return true, nil
}

func (p *regularProbe) finish() {
	c := &p.change
	alone := c.adds && p.emitsAlone(c.side, p.isMatched(c.side, p.matches))
	if alone {
		p.results.insert(pairOf(c.side, p.newRow, nil))
	}
	if c.removes && !c.overwrites() {
		p.remove(c.side, c.old)
	}
	if c.adds && p.resumed {
		p.store.state.Delete(p.store.rowKey(c.side, c.pausedID()))
	}
	if c.adds && (!alone || !p.emitsOnce()) {
		p.add(c.side, c.new)
	}
	p.store.save()
}

func (p *regularProbe) add(s side, id rowID) {
	row := storedRow{packed: p.packed}
	if p.countsMatches(s) {
		row.matches = p.matches
	}
	p.store.add(s, id, row, p.change.overwrites())
	if p.expires(s) {
		p.store.state.SetTimer(id.time+p.ttl, p.store.rowKey(s, id))
	}
}

func (p *regularProbe) remove(s side, id rowID) {
	p.store.remove(s, id)
	if p.expires(s) {
		p.store.state.ClearTimer(id.time+p.ttl, p.store.rowKey(s, id))
	}
}
