package upsert

import "github.com/weirstream/weir/internal/step"

// Single implements step.Queryable.
func (upsert) Single() bool { return true }

// Query shows the row that stands under a key, which is the newest of those that have it.
func (u upsert) Query(q *step.Query) error {
	newest, err := readEntry(q.State.Get(q.Key), len(u.Keys))
	if err != nil || newest.copies == 0 {
		return err
	}
	r, err := q.Env.NewUnpacker().Unpack(newest.packed)
	if err == nil {
		q.Show(r)
	}
	return err
}

// Readings implements step.KeyReader.
func (upsert) Readings(key []byte) []step.Reading {
	text := string(key)
	nullGroup := step.Reading{Key: appendNullGroup(nil), Exact: true}
	own := step.Reading{Key: appendText(nil, text), Exact: true}
	switch {
	case key == nil:
		return []step.Reading{nullGroup}
	case text == step.NullKey:
		return []step.Reading{nullGroup, {Key: own.Key}}
	case step.ResemblesNullKey(text): // a sink adds a pair of quotes to a group's key, but not to a source's
		return []step.Reading{{Key: appendText(nil, text[1:len(text)-1]), Exact: true}, {Key: own.Key}}
	}
	return []step.Reading{own}
}
