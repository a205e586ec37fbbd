package group

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/weirstream/weir/rebalance"
)

// lead decides a round. Subscriptions and assignments are by member id.
func lead(subscriptions map[string]Subscription, standbys int) map[string]Assignment {
	assignments := map[string]Assignment{}
	admitted := admit(subscriptions, assignments)
	if len(admitted) == 0 {
		return assignments
	}
	var (
		common   Assignment
		all      []Subscription
		members  []rebalance.Member
		segments []rebalance.Segment
	)
	for _, id := range admitted {
		c := subscriptions[id]
		all = append(all, c)
		members = append(members, c.Member)
		common.Instances = append(common.Instances, c.Member.Instance)
		if !c.Member.Leaving {
			common.Staying++
		}
	}
	common.Segments = sharedSegments(all)
	for _, s := range common.Segments {
		segments = append(segments, rebalance.Segment{Name: s.Name, Tasks: s.Tasks, Stateful: s.Stateful})
	}
	placements := rebalance.Assign(segments, members, standbys)
	common.Directory = newDirectory(all, common.Segments, placements)
	if common.Staying > 0 || !allRun(segments, placements) {
		all = slices.DeleteFunc(all, func(c Subscription) bool { return c.Run != nil && c.Run.Drain })
	}
	common.Run = mergeRuns(all)
	for _, id := range admitted {
		common.Tasks = placements[subscriptions[id].Member.Instance]
		assignments[id] = common
	}
	return assignments
}

func allRun(segments []rebalance.Segment, placements map[string]rebalance.Assignment) bool {
	idle := 0
	for _, s := range segments {
		idle += int(s.Tasks)
	}
	for _, a := range placements {
		idle -= len(a.Run)
	}
	return idle == 0
}

// admit returns the members that may take part, and gives the rest a refusal. In a conflict the one that was there
// first stays.
func admit(subscriptions map[string]Subscription, assignments map[string]Assignment) (admitted []string) {
	newcomer := map[bool]int{true: 0, false: 1}
	ids := slices.SortedFunc(maps.Keys(subscriptions), func(a, b string) int {
		return cmp.Or(newcomer[subscriptions[a].Admitted]-newcomer[subscriptions[b].Admitted], cmp.Compare(subscriptions[a].Started, subscriptions[b].Started), cmp.Compare(a, b))
	})
	taken := map[string]bool{}
	var files []File
	for _, id := range ids {
		c := subscriptions[id]
		senior := subscriptions[ids[0]]
		conflict := c.File.Conflict(files)
		switch {
		case taken[c.Member.Instance]:
			assignments[id] = Assignment{Refusal: fmt.Sprintf("another running instance has the id %q; "+
				"give each its own --instance, and a state directory that is not a copy of another's", c.Member.Instance)}
		case conflict != nil:
			assignments[id] = Assignment{Refusal: conflict.Error()}
		case c.Plan != senior.Plan:
			assignments[id] = Assignment{Refusal: fmt.Sprintf("instance %s runs this topology with other stateful steps or shuffles, "+
				"or with another release of weir; stop every instance before starting the new file or release", senior.Member.Instance)}
		default:
			taken[c.Member.Instance] = true
			admitted = append(admitted, id)
			files = append(files, c.File)
		}
	}
	return admitted
}

// sharedSegments returns the segments that every member can run, so a source that a rolling deploy adds starts when
// the deploy ends. Each has as many tasks as anyone has seen partitions, or as the latest sharding gives it.
func sharedSegments(subscriptions []Subscription) []Segment {
	shared := slices.Clone(subscriptions[0].Segments)
	for _, c := range subscriptions[1:] {
		kept := shared[:0]
		for _, s := range shared {
			if at := slices.IndexFunc(c.Segments, func(o Segment) bool { return o.Name == s.Name && o.Topic == s.Topic }); at >= 0 {
				if theirs := c.Segments[at]; cmp.Or(cmp.Compare(theirs.Epoch, s.Epoch), cmp.Compare(theirs.Tasks, s.Tasks)) > 0 {
					s = theirs
				}
				kept = append(kept, s)
			}
		}
		shared = kept
	}
	return shared
}

// mergeRuns returns a run that covers all that are asked for. It has a new id unless it is one of them, so that the
// end of a shorter run is never taken for its end.
func mergeRuns(subscriptions []Subscription) *Run {
	merged := &Run{Ends: map[string][]int64{}}
	var asked []*Run
	for _, c := range subscriptions {
		if c.Run == nil || slices.ContainsFunc(asked, func(r *Run) bool { return r.ID == c.Run.ID }) {
			continue
		}
		asked = append(asked, c.Run)
		merged.ID = merged.ID*31 + c.Run.ID | 1
		merged.Close = merged.Close || c.Run.Close
		for topic, ends := range c.Run.Ends {
			known := merged.Ends[topic]
			known = append(known, make([]int64, max(len(ends)-len(known), 0))...)
			for partition, end := range ends {
				known[partition] = max(known[partition], end)
			}
			merged.Ends[topic] = known
		}
	}
	for _, r := range asked {
		if r.Close == merged.Close && reflect.DeepEqual(r.Ends, merged.Ends) {
			return r
		}
	}
	if len(asked) == 0 {
		return nil
	}
	return merged
}
