package lookup

import (
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/results"
)

// A row sees the table as of its insertion, and its retraction may come after the table has changed. So the receiver
// stores what each live row has found: the table's row, a null, or no result for a row that was refused.

// WithModes implements step.Adaptive.
func (s sharded) WithModes(modes step.Modes) step.Step {
	s.modes = modes
	return s
}

// sendChange sends an insertion or a retraction. One with a null key is stored like any other, so that it is taken back
// rightly after an edit of `missing`.
func (s *sender) sendChange(r *record.Record, null bool) {
	tag := byte(changeTag)
	if null {
		s.key = step.Unmatched(s.key, r)
		tag = nullKeyChangeTag
	}
	var ok bool
	s.row, ok = results.AppendChange(append(s.row[:0], tag), r, &s.env)
	if ok {
		s.shuffle.Send(s.key, s.row)
	}
}

func (rc *receiver) receiveChange(key, row []byte) error {
	r, packed, err := rc.changes.Read(row[1:])
	if err != nil {
		return err
	}
	rc.results.Select(key, packed, r.Time)
	found, err := rc.results.Repeat(r.Change.Retract, func(result []byte) error { return rc.emitValue(r, result) })
	switch {
	case found:
		return err
	case r.Change.Retract:
		results.Forgotten(r)
		rc.emit(&rc.env, r, record.Value{})
		return nil
	case row[0] == nullKeyChangeTag:
		return rc.insert(r, nil, nil)
	}
	stored, err := loadRow(rc.state, key)
	if err != nil {
		return err
	}
	return rc.insert(r, key[step.SlotBytes:], stored)
}

var storedNull = record.AppendValue(nil, record.Value{})

// insert takes a new row with its key, which is nil for null, and what loadRow has returned for that.
func (rc *receiver) insert(r *record.Record, key, stored []byte) error {
	value := storedNull
	if stored != nil {
		rc.watch.found()
		value = stored[step.OriginBytes:]
	} else {
		rc.watch.miss(key)
		if rc.refuse(&rc.env, r, key) {
			rc.results.Save()
			return nil
		}
	}
	rc.results.Add(value)
	rc.results.Save()
	return rc.emitValue(r, value)
}

func (rc *receiver) emitValue(r *record.Record, stored []byte) error {
	row, _, err := record.ReadValue(stored)
	if err == nil {
		rc.emit(&rc.env, r, row)
	}
	return err
}

// Fire forgets what the result of a closed window has found.
func (rc *receiver) Fire(deadline int64, key []byte) error { return rc.results.Fire(deadline, key) }
