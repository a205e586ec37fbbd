package check

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/diag"
)

// input is an output of a source or step that something reads.
type input struct {
	part    *part
	branch  int
	at      diag.Position
	written bool // in from, rather than by default
}

// link resolves every from, and warns of what nobody reads.
func (c *checker) link() {
	var previous *part
	for _, pt := range c.steps {
		c.linkReader(pt, previous)
		c.linkWith(pt)
		previous = pt
	}
	for _, pt := range c.sinks {
		c.linkReader(pt, previous)
	}
	for _, pt := range slices.Concat(c.sources, c.steps) {
		switch {
		case pt.read:
		case pt.IsTable():
			c.report.Warnf(pt.At, "nothing reads %s; name it in a from or as the table of a lookup, or remove it", pt.Label)
		case pt.name == "":
			c.report.Warnf(pt.At, "nothing reads this step; give it an id and name that in a from, or remove it")
		default:
			c.report.Warnf(pt.At, "nothing reads %s; name it in the from of a step or sink, or remove it", pt.Label)
		}
	}
}

func (c *checker) linkReader(reader, previous *part) {
	var ok bool
	if len(reader.From) > 0 || reader.LostInput {
		ok = c.linkWritten(reader)
	} else {
		ok = c.linkDefault(reader, previous)
	}
	if !ok {
		reader.inputs = append(reader.inputs, input{part: &part{Part: &Part{Unknown: true}}})
	}
	for _, in := range reader.inputs {
		in.part.read = true
	}
}

func (c *checker) linkDefault(reader, previous *part) bool {
	if previous == nil {
		previous = c.onlyStream(reader)
		if previous == nil {
			return false
		}
	}
	if branches := previous.branches(); len(branches) > 0 {
		fix := "give it an id, and add from: ID." + branches[0]
		if previous.name != "" {
			fix = "add from: " + diag.Join(previous.branchNames(), "or")
		}
		c.report.Errorf(reader.At, "without from this reads %s, which has branches; %s", previous.Label, fix)
		return false
	}
	reader.inputs = []input{{part: previous, at: reader.At}}
	return true
}

// onlyStream returns the one source that is no table. Where all are, it returns the one that no lookup names.
func (c *checker) onlyStream(reader *part) *part {
	streams := slices.DeleteFunc(slices.Clone(c.sources), (*part).IsTable)
	if len(streams) == 0 {
		streams = slices.DeleteFunc(slices.Clone(c.sources), func(pt *part) bool { return pt.lookedUp })
	}
	if len(streams) == 0 {
		streams = c.sources
	}
	switch {
	case len(streams) == 1:
		return streams[0]
	case len(c.sources) == 0 || reader.Unknown || slices.ContainsFunc(c.sources, isUnknown):
	default:
		var names []string
		for _, pt := range streams {
			names = append(names, pt.Source.Name)
		}
		c.report.Errorf(reader.At, "there are several sources; add from: %s, or a list to merge them", diag.Join(names, "or"))
	}
	return nil
}

// linkWith resolves a step's second input.
func (c *checker) linkWith(reader *part) {
	with := reader.Node.Traits.With
	if with == nil {
		return
	}
	in := input{part: c.byName[with.From.Name], at: with.From.At, written: true}
	ok := true
	if !with.Table {
		in, ok = c.resolve("with", with.From.Name, with.From.At)
	}
	if ok && in.part != nil {
		reader.with = &in
		in.part.read = true
	}
}

func (pt *part) allInputs() []input {
	if pt.with == nil {
		return pt.inputs
	}
	return append(slices.Clone(pt.inputs), *pt.with)
}

func isUnknown(pt *part) bool { return pt.Unknown }

func (c *checker) linkWritten(reader *part) bool {
	ok := !reader.LostInput
	for _, reference := range reader.From {
		if in, found := c.resolve("from", reference.Name, reference.At); found {
			reader.inputs = append(reader.inputs, in)
		} else {
			ok = false
		}
	}
	return ok
}

func (c *checker) resolve(key, reference string, at diag.Position) (input, bool) {
	name := reference
	branch := ""
	branched := false
	if c.byName[reference] == nil {
		name, branch, branched = strings.Cut(reference, ".")
	}
	from := c.byName[name]
	if from == nil {
		if c.draft.innerIDs[name] {
			c.report.Errorf(at, "%s names %q, which is a step inside a loop; name the loop", key, name)
		} else if !c.draft.LostName {
			c.report.Errorf(at, "%s names %q, which is no source or step; %s", key, name, c.report.Suggest(name, c.draft.names))
		}
		return input{}, false
	}
	branches := from.branches()
	index := slices.Index(branches, branch)
	switch {
	case from.Unknown || !branched && len(branches) == 0:
		index = 0
	case len(branches) == 0:
		c.report.Errorf(at, "%s has no branches; write %s alone", from.Label, name)
	case !branched:
		c.report.Errorf(at, "%s has branches; write %s", from.Label, diag.Join(from.branchNames(), "or"))
	case index < 0:
		c.report.Errorf(at, "%s has no branch %q; %s", from.Label, branch, c.report.Suggest(branch, branches))
	}
	return input{part: from, branch: index, at: at, written: true}, index >= 0
}

func (pt *part) branches() []string {
	if pt.Node == nil || pt.Unknown {
		return nil
	}
	return pt.Node.Traits.Branches
}

func (pt *part) branchNames() []string {
	var names []string
	for _, branch := range pt.branches() {
		names = append(names, pt.name+"."+branch)
	}
	return names
}
