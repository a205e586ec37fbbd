package aggregate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// An edit of `fields` adds calls that have not seen the records in state. No result may hide that:
//
//   - In a window, such a call's accumulator is incomplete, and its field and those computed from it are null.
//   - A running aggregate never gets past those records, so the edit is refused unless `from_now` lists the field. A field
//     that is listed has its own copies of the fields that it reads, so all of its calls start together.

func (a *aggregate) indexOf(f *record.Field) int {
	return slices.IndexFunc(a.outputs, func(out output) bool { return out.Field == f })
}

// link fills in which of the fields so far out is computed from.
func (a *aggregate) link(out *output) {
	for _, use := range out.Expr.Fields() {
		if at := a.indexOf(use.Field); at >= 0 {
			out.reads = append(out.reads, at)
			out.sources = append(append(out.sources, at), a.outputs[at].sources...)
		}
	}
	slices.Sort(out.sources)
	out.sources = slices.Compact(out.sources)
}

// copySources gives out its own copy of each field that it is computed from, with calls of its own.
func (a *aggregate) copySources(out *output) {
	for _, at := range out.sources {
		source := &a.outputs[at]
		own := output{Assignment: source.Assignment, from: len(a.calls)}
		for _, c := range a.calls[source.from:source.to] {
			c.owner = out.Field.Name + "\x00" + c.owner
			c.isCopy = true
			a.calls = append(a.calls, c)
		}
		own.to = len(a.calls)
		if own.to > own.from {
			out.part += ", " + a.formatCalls(&own)
		}
		out.copies = append(out.copies, own)
	}
}

// isIncomplete reports whether a field would leave out some of the records that accumulators stand for.
func (a *aggregate) isIncomplete(out *output, accumulators []accumulator) bool {
	if out.hasIncompleteCall(accumulators) {
		return true
	}
	for _, at := range out.sources {
		if a.outputs[at].hasIncompleteCall(accumulators) {
			return true
		}
	}
	return false
}

func (out *output) hasIncompleteCall(accumulators []accumulator) bool {
	for i := out.from; i < out.to; i++ {
		if accumulators[i].has&incomplete != 0 {
			return true
		}
	}
	return false
}

// thisEdit stands for the revision of the parts that are not yet stored.
const thisEdit = -1

// CheckParts implements step.PartsChecker.
func (a *aggregate) CheckParts(stored map[string]int) error {
	if a.shape != noWindow {
		return nil
	}
	var listed, unlisted []string
	starts := make([]map[int]bool, len(a.outputs)) // for each field, the revisions from which its calls count
	for i := range a.outputs {
		out := &a.outputs[i]
		revision, isStored := stored[out.part]
		if !isStored {
			revision = thisEdit
		}
		starts[i] = map[int]bool{}
		if out.end > out.from {
			starts[i][revision] = true
		}
		if out.fromNow {
			listed = append(listed, out.Field.Name)
			continue
		}
		for _, at := range out.reads {
			maps.Copy(starts[i], starts[at])
		}
		if !isStored && out.end > out.from || len(starts[i]) > 1 {
			unlisted = append(unlisted, out.Field.Name)
			starts[i] = map[int]bool{thisEdit: true} // as it will once it is listed
		}
	}
	if len(unlisted) == 0 {
		return nil
	}
	return fmt.Errorf("`%s` would cover only part of each stored group, since a function that is new or changed has not seen "+
		"the earlier records; give the aggregate `from_now: %s` to count from now on",
		strings.Join(unlisted, "`, `"), formatNames(append(listed, unlisted...)))
}

// formatNames returns a list of fields as a file would have it.
func formatNames(names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = name
		if !plainName.MatchString(name) {
			spelled[i] = strconv.Quote(name)
		}
	}
	return "[" + strings.Join(spelled, ", ") + "]"
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
