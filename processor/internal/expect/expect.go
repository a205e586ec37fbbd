// Package expect holds what a topology wrote against what its test expects, and words the differences. It is pure,
// and imports only the graph and record.
package expect

import (
	"bytes"
	"slices"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// Record is a result or a dead letter.
type Record struct {
	record.Message
	Topic     string
	Partition int32
	Letter    bool
	// Cause is the line of the entry of given after which it was written.
	Cause int
}

// comparison pairs expected records with written ones, each at most once.
type comparison struct {
	want []graph.Envelope
	got  []Record

	wantValue, gotValue []string // canonical
	byValue, byKey      map[string][]int
	all                 []int
	wantOf              []int // for each record, its expectation or -1
	tried               []bool
}

// Diff returns the lines that say how got differs from want, of which there are none where they agree.
func Diff(want []graph.Envelope, got []Record) []string {
	c := &comparison{want: want, got: got, byValue: map[string][]int{}, byKey: map[string][]int{}, tried: make([]bool, len(got))}
	for j, r := range got {
		value := canonical(r.Value)
		c.gotValue = append(c.gotValue, value)
		c.byValue[value] = append(c.byValue[value], j)
		c.byKey[string(r.Key)] = append(c.byKey[string(r.Key)], j)
		c.all = append(c.all, j)
		c.wantOf = append(c.wantOf, -1)
	}
	var missing []int
	for i, e := range want {
		c.wantValue = append(c.wantValue, canonical(e.Value))
		if c.pair(i) {
			clear(c.tried) // whereas a record that led nowhere goes on doing so
		} else {
			missing = append(missing, i)
		}
	}
	return c.report(missing)
}

// pair finds a record for an expectation. One that says little may have taken the only record that fits a fuller one,
// so where none is free, it looks for an earlier expectation that can do with another.
func (c *comparison) pair(i int) bool {
	e := &c.want[i]
	candidates := c.all
	if e.Has.Value || e.Has.Raw {
		candidates = c.byValue[c.wantValue[i]]
	}
	if keyed := c.byKey[string(e.Key)]; e.Has.Key && len(keyed) < len(candidates) {
		candidates = keyed
	}
	for _, j := range candidates {
		if c.wantOf[j] < 0 && c.fits(i, j) {
			c.wantOf[j] = i
			return true
		}
	}
	for _, j := range candidates {
		if !c.tried[j] && c.fits(i, j) {
			c.tried[j] = true
			if c.pair(c.wantOf[j]) {
				c.wantOf[j] = i
				return true
			}
		}
	}
	return false
}

func (c *comparison) fits(i, j int) bool {
	e := &c.want[i]
	r := &c.got[j]
	return e.Topic == r.Topic &&
		(!e.Has.Key || same(e.Key, r.Key)) &&
		(!e.Has.Partition || e.Partition == r.Partition) &&
		(!e.Has.Timestamp || e.Timestamp == r.Timestamp) &&
		(!e.Has.Value || c.wantValue[i] == c.gotValue[j]) &&
		(!e.Has.Raw || same(e.Value, r.Value)) &&
		!slices.ContainsFunc(e.Headers, func(h record.Header) bool { return !same(h.Value, r.header(h.Name)) })
}

// same tells none from empty.
func same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// header returns the last of that name, as Kafka clients do, or nil.
func (r *Record) header(name string) []byte {
	for _, h := range slices.Backward(r.Headers) {
		if h.Name == name {
			return h.Value
		}
	}
	return nil
}

// disorder returns the neighbours among a key's results that were expected the other way round.
func (c *comparison) disorder() (pairs [][2]int) {
	last := map[[2]string]int{}
	for j, r := range c.got {
		if c.wantOf[j] < 0 || r.Key == nil || r.Letter {
			continue
		}
		key := [2]string{r.Topic, string(r.Key)}
		before, seen := last[key]
		last[key] = j
		if seen && c.wantOf[before] > c.wantOf[j] && (!c.fits(c.wantOf[j], before) || !c.fits(c.wantOf[before], j)) {
			pairs = append(pairs, [2]int{before, j})
		}
	}
	return pairs
}
