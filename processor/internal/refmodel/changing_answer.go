package refmodel

import (
	"slices"
)

const (
	// mostLiveRows, in any stream, and mostStates keep a trial quick.
	mostLiveRows = 150
	mostStates   = 700
)

// answer is what one sink must come to.
type answer struct {
	// values counts each row.
	values tally
	// byKey has the values that may stand under each key: those of the newest rows that have it.
	byKey map[string][]string
}

// answers evaluates a job over changing tables as a batch, on the rows that the input leaves. It returns one for each sink,
// or nil if a stream has more than mostLiveRows. The unstarted steps have yet to emit their emptyRow.
func (j *job) answers(input []*message, unstarted []*step, features tally) []answer {
	streams := map[string][]row{}
	for _, s := range j.sources {
		streams[s.name] = s.current(input)
	}
	drop := func(row, string) {} // a dead letter is written for each change, which a batch cannot tell
	for _, s := range j.steps {
		var in []row
		for _, name := range s.from {
			in = append(in, streams[name]...)
		}
		for i, rows := range s.apply(in, streams, drop) {
			if len(rows) > mostLiveRows {
				return nil
			}
			if len(rows) == 0 && s.emptyRow != nil && !slices.Contains(unstarted, s) {
				rows = []row{*s.emptyRow}
			}
			streams[s.outputs[i].name()] = rows
			for _, feature := range s.features {
				features[feature] += len(rows)
			}
		}
	}
	return each(j.sinks, func(s sink) answer { return s.answer(streams[s.from.name()]) })
}

func (s sink) answer(rows []row) answer {
	a := answer{values: tally{}, byKey: map[string][]string{}}
	newest := map[string]int64{}
	for _, r := range rows {
		value := formatValue(r.fields)
		a.values[value]++
		key := string(s.keyOf(r))
		if s.from.opaque { // any row may be the newest
			r.time = 0
		}
		if r.time > newest[key] {
			newest[key] = r.time
			a.byKey[key] = nil
		}
		if r.time == newest[key] {
			a.byKey[key] = append(a.byKey[key], value)
		}
	}
	return a
}

// allows reports whether a key may have a value, where none is the empty text.
func (a answer) allows(key, value string) bool {
	return slices.Contains(a.byKey[key], value) || value == "" && len(a.byKey[key]) == 0
}

// states has the answers for every state of an input: every way to take a prefix of each of its sequences.
//
// A state's index is a number with a digit for each sequence, which is the length of that prefix. The first row of
// an aggregate without `by` comes as a change of its own, so each of those has a further digit.
type states struct {
	bases   []int
	answers [][]answer
}

// states returns nil if there are too many, or if one of them has too many rows.
func (j *job) states(input []*message) *states {
	var sequences []string
	all := &states{}
	sequence := make([]int, len(input))
	position := make([]int, len(input))
	for i, m := range input {
		if !slices.Contains(sequences, j.sequenceOf(m)) {
			sequences = append(sequences, j.sequenceOf(m))
			all.bases = append(all.bases, 1)
		}
		sequence[i] = slices.Index(sequences, j.sequenceOf(m))
		position[i] = all.bases[sequence[i]]
		all.bases[sequence[i]]++
	}
	starting := slices.DeleteFunc(slices.Clone(j.steps), func(s *step) bool { return s.emptyRow == nil })
	all.bases = append(all.bases, slices.Repeat([]int{2}, len(starting))...)
	count := 1
	for _, base := range all.bases {
		count = min(count*base, mostStates+1)
	}
	if count > mostStates {
		return nil
	}
	for index := range count {
		lengths := all.digits(index)
		var taken []*message
		for i, m := range input {
			if position[i] <= lengths[sequence[i]] {
				taken = append(taken, m)
			}
		}
		var unstarted []*step
		for i, s := range starting {
			if lengths[len(sequences)+i] == 0 {
				unstarted = append(unstarted, s)
			}
		}
		answers := j.answers(taken, unstarted, tally{})
		if answers == nil {
			return nil
		}
		all.answers = append(all.answers, answers)
	}
	return all
}

func (s *states) digits(index int) []int {
	digits := make([]int, len(s.bases))
	for i, base := range s.bases {
		digits[i] = index % base
		index /= base
	}
	return digits
}

// addLater marks every state that can follow a marked one.
func (s *states) addLater(marked []bool) {
	weight := 1
	for _, base := range s.bases {
		for index := range marked {
			if index/weight%base > 0 && marked[index-weight] {
				marked[index] = true
			}
		}
		weight *= base
	}
}
