package join

import "github.com/weirstream/weir/internal/codec"

// Replay emits again the current results of one state entry: all those of a `from` row, or the one that a `with` row is by
// itself. Where a call cannot get through them, it returns the position that the next is to be given.
func (rc *regularReceiver) Replay(stateKey, value, position []byte) (next []byte, err error) {
	if stateKey == nil || rc.appendOnly() {
		return nil, nil
	}
	key, name, err := cutKey(stateKey)
	if err != nil || len(name) == 0 {
		return nil, err
	}
	s, id, err := readRowName(name)
	if err != nil {
		return nil, err
	}
	row, err := readStoredRow(value)
	if err == nil {
		err = rc.store.open(key)
	}
	if err == nil {
		err = rc.probe.prepare(change{side: s, adds: true, new: id}, nil, row.packed)
	}
	if err != nil {
		return nil, err
	}
	return replay{rc.probe}.run(row, position)
}

// replay is a probe that changes nothing.
type replay struct{ probe *regularProbe }

func (r replay) run(row storedRow, position []byte) (next []byte, err error) {
	p := r.probe
	s := p.change.side
	if p.emitsAlone(s, p.isMatched(s, row.matches)) {
		p.results.insert(pairOf(s, p.newRow, nil))
		return nil, nil
	}
	if s == withSide || !p.emitsPairs() {
		return nil, nil
	}
	first := leastID
	if in := codec.Read(position); in.More() {
		first = readRowID(&in)
		if in.Err() != nil {
			return nil, in.Err()
		}
	}
	err = p.store.each(withSide, first, r)
	if err != nil || !p.paused {
		return nil, err
	}
	return p.next.append(nil), nil
}

func (r replay) visit(id rowID, row storedRow) (more bool, err error) {
	p := r.probe
	with, err := p.enter(id, row)
	if with == nil {
		return false, err
	}
	if p.pairs(p.newRow, with, false) {
		p.results.insert(pair{p.newRow, with})
	}
	return true, nil
}
