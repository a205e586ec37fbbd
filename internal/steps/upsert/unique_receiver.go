package upsert

import (
	"bytes"
	"encoding/binary"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
)

// maxNetBytes is the most that the two rows of a net take together.
const maxNetBytes = 64 << 10

// net is what an epoch has done to a key so far. A row that is absent has no id.
type net struct {
	// gone is the retraction of the key's earlier row, if existed. Otherwise it deletes a row that the topic may have.
	gone    row
	existed bool
	// added is an insertion that has not been retracted. Until the epoch ends there can be more, from other shards.
	// Those are entries under the key and their ids, and others is their number.
	added  row
	others uint64
}

func (n *net) append(dst []byte) []byte {
	var existed byte
	if n.existed {
		existed = 1
	}
	dst = binary.AppendUvarint(append(dst, version, existed), n.others)
	for _, r := range [...]row{n.gone, n.added} {
		dst = codec.AppendBytes(codec.AppendBytes(append(dst, r.change), r.id), r.packed)
	}
	return dst
}

func readNet(note []byte) (n net, err error) {
	if len(note) == 0 {
		return n, nil
	}
	in := codec.Read(note)
	in.Version(version)
	n.existed = in.Byte() != 0
	n.others = in.Uvarint()
	for _, r := range [...]*row{&n.gone, &n.added} {
		*r = row{change: in.Byte(), id: in.Bytes(), packed: in.Bytes()}
	}
	return n, in.Err()
}

// uniqueReceiver has a net as each changed key's note. Under each key that has a row it stores an entry without the row's
// fields, so that a rebuild reads the state of both kinds of receiver alike.
type uniqueReceiver struct {
	*receiver
	note, packed []byte
}

func (u unique) Receiver(env step.Env, state step.State) step.Receiver {
	return &uniqueReceiver{receiver: u.general.Receiver(env, state).(*receiver)}
}

func (rc *uniqueReceiver) Receive(key, data []byte) error {
	in := codec.Read(data)
	row := readRow(&in, 1)
	switch {
	case in.Err() != nil:
		return in.Err()
	case len(row.id) == 0:
		return rc.pass(row)
	case len(row.id) != 2*digestBytes:
		return codec.ErrBroken
	}
	note, noted := rc.changed.Note(key)
	n, err := readNet(note)
	if err != nil {
		return err
	}
	switch change, tombstone := step.ReadChange(row.change); {
	case change.Retract:
		err = rc.netRetraction(key, &n, row)
	case !tombstone:
		err = rc.netInsertion(key, &n, row)
	case len(n.gone.id) == 0 && rc.state.Get(key) == nil:
		n.gone = row
	}
	if err == nil && len(n.added.id) > 0 && len(n.gone.packed)+len(n.added.packed) > maxNetBytes {
		err = rc.addOther(key, &n, n.added)
		n.added.id = nil
		n.added.packed = nil
	}
	rc.note = n.append(rc.note[:0])
	if noted {
		rc.changed.Remove(key)
	}
	rc.changed.AddNew(key, rc.note)
	return err
}

func (rc *uniqueReceiver) netInsertion(key []byte, n *net, r row) error {
	if len(n.added.id) > 0 {
		return rc.addOther(key, n, r)
	}
	n.added = r
	return nil
}

func (rc *uniqueReceiver) addOther(key []byte, n *net, r row) error {
	other, err := readEntry(rc.state.Get(rc.keyOfOther(key, r.id)), 1)
	rc.put(rc.otherKey, entry{row: r, copies: other.copies + 1})
	n.others++
	return err
}

func (rc *uniqueReceiver) netRetraction(key []byte, n *net, r row) error {
	cancelled, err := rc.cancel(key, n, r.id)
	switch {
	case !cancelled:
		n.gone = r
		n.existed = true
	case !n.existed && rc.filling():
		n.gone = r
	}
	return err
}

// cancel takes an insertion out of a net, and reports whether it was there.
func (rc *uniqueReceiver) cancel(key []byte, n *net, id []byte) (bool, error) {
	if bytes.Equal(id, n.added.id) {
		n.added = row{}
		return true, nil
	}
	if n.others == 0 {
		return false, nil
	}
	other, err := readEntry(rc.state.Get(rc.keyOfOther(key, id)), 1)
	if err != nil || other.copies == 0 {
		return false, err
	}
	other.copies--
	rc.put(rc.otherKey, other)
	n.others--
	return true, nil
}

// EndEpoch implements step.EpochEnder.
func (rc *uniqueReceiver) EndEpoch() (done bool, err error) { return rc.changed.Drain(rc.emitNet) }

func (rc *uniqueReceiver) emitNet(key, note []byte) error {
	n, err := readNet(note)
	if err == nil && n.others > 0 {
		n.added, err = rc.takeOthers(key)
	}
	switch {
	case err != nil, len(n.added.id) == 0 && len(n.gone.id) == 0:
		return err
	case len(n.added.id) == 0:
		rc.state.Delete(key)
		return rc.pass(n.gone)
	case n.existed && bytes.HasSuffix(n.gone.id, n.added.id[len(n.added.id)/2:]): // they are written alike
		return nil
	case n.existed: // its tombstone is written only if the sink does not write the new row
		err = rc.pass(n.gone)
	}
	if err != nil {
		return err
	}
	r, err := rc.after.Unpack(n.added.packed)
	if err != nil {
		return err
	}
	if !n.existed {
		rc.packed = packKey(rc.packed[:0], r)
		rc.put(key, entry{row: row{packed: rc.packed}, copies: 1})
	}
	r.Change = record.Change{Number: 1, Replaces: n.existed}
	rc.env.Outputs[0](r)
	return nil
}

// takeOthers takes the insertion that is left of a net's others out of state.
func (rc *uniqueReceiver) takeOthers(key []byte) (last row, err error) {
	var other entry
	err = codec.ErrBroken // unless there is one
	rc.state.Scan(key, []byte{0}, func(otherKey, stored []byte) bool {
		other, err = readEntry(bytes.Clone(stored), 1)
		rc.state.Delete(otherKey)
		return err == nil
	})
	return other.row, err
}
