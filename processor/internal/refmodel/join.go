package refmodel

import (
	"encoding/json"
	"fmt"
	"slices"
)

type join struct {
	id, as, kind string
	key, withKey []expr
	within, lag  int64
}

// side is a row with the text of its key, which is empty where it can match nothing.
type side struct {
	row
	text    string
	matched bool
}

func makeJoin(g *generator, in stream) *step {
	with := pick(g, g.streams...)
	if g.oneIn(4) {
		with = g.from
	}
	j := &join{
		id: g.id, as: pick(g, "o", "p"), kind: pick(g, "inner", "left", "outer"),
		within: g.scale * pick[int64](g, 50, 50, 100, 250), lag: max(in.lag, with.lag),
	}
	for range pick(g, 1, 1, 2) {
		s := pick(g, mixed, mixed, text, number)
		j.key, j.withKey = append(j.key, g.value(in, s, 1)), append(j.withKey, g.value(with, s, 1))
	}
	options := fmt.Sprintf("key: %s, with_key: %s", oneOrList(j.key), oneOrList(j.withKey))
	if name := pick(g, "k", "s", "u"); slices.Contains(in.fields, name) && slices.Contains(with.fields, name) {
		j.key, j.withKey, options = []expr{read(name)}, []expr{read(name)}, "key: "+name
	}
	if j.kind != "inner" || g.oneIn(2) {
		options += ", type: " + j.kind
	}
	out := in.adding(j.as).results(j.id)
	out.repeats = true
	out.exploded = true
	out.lag = j.lag + j.within // the pairs of one time and key are in no order
	s := &step{
		yaml: fmt.Sprintf("{with: %s, %s, within: %dms, as: %s}", with.name(), options, j.within, j.as), outputs: []stream{out},
		with: &with, pair: j.run, shuffles: true, features: []string{j.kind + " join"},
	}
	if with.name() == g.from.name() {
		s.features = append(s.features, "self join")
	}
	return s
}

func (j *join) run(from, with []row, fail failer) (out []row) {
	others := sidesOf(with, j.withKey, fail)
	byKey := map[string][]*side{}
	for _, other := range others {
		byKey[other.text] = append(byKey[other.text], other)
	}
	emit := func(s *side, fields object, due int64) {
		r := s.asResult(j.id, nil)
		r.fields = fields
		r.due = due
		out = append(out, r)
	}
	for _, s := range sidesOf(from, j.key, fail) {
		for _, other := range byKey[s.text] {
			if s.text != "" && distance(s.time, other.time) <= j.within {
				s.matched, other.matched = true, true
				emit(s, s.fields.with(j.as, other.fields), max(s.due, other.due))
			}
		}
		if !s.matched && j.kind != "inner" {
			emit(s, s.fields.with(j.as, nil), s.time+j.within+1+j.lag)
		}
	}
	for _, other := range others {
		if !other.matched && j.kind == "outer" {
			emit(other, object{{j.as, other.fields}}, other.time+j.within+1+j.lag)
		}
	}
	return out
}

func sidesOf(rows []row, key []expr, fail failer) (all []*side) {
	for _, r := range rows {
		switch text, err := keyText(key, r); {
		case r.tombstone:
		case r.watermark > r.time:
			fail(r, "late")
		case err != nil:
			fail(r, "eval")
		default:
			all = append(all, &side{row: r, text: text})
		}
	}
	return all
}

// keyText is equal for the keys of a join or a lookup that match, and empty where a part is null.
func keyText(key []expr, r row) (string, error) {
	parts, err := evalAll(key, r)
	var spelled []any
	if len(parts) == 1 && json.Unmarshal(keyOf(parts[0]), &spelled) == nil && spelled != nil {
		if _, isText := parts[0].(string); !isText || !slices.Contains(spelled, nil) { // text is never null, whatever it spells
			parts = spelled // as in the key of a group with several fields
		}
	}
	if err != nil || slices.Contains(parts, nil) {
		return "", err
	}
	return formatValue(each(parts, func(v any) any { return string(keyOf(v)) })), nil
}
