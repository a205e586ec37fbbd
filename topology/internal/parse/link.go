package parse

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/spec"
)

// input is an output of a source or step that something reads.
type input struct {
	part    *part
	branch  int
	at      spec.Node
	written bool // in from, rather than by default
}

// link resolves every from, and warns of what nobody reads.
func (p *parser) link() {
	var previous *part
	for _, pt := range p.steps {
		p.linkReader(pt, previous)
		previous = pt
	}
	for _, pt := range p.sinks {
		p.linkReader(pt, previous)
	}
	for _, pt := range slices.Concat(p.sources, p.steps) {
		switch {
		case pt.read:
		case pt.name == "":
			pt.at.Warnf("nothing reads this step; give it an id and name that in a from, or remove it")
		default:
			pt.at.Warnf("nothing reads %s; name it in the from of a step or sink, or remove it", pt.label)
		}
	}
}

func (p *parser) linkReader(reader, previous *part) {
	var ok bool
	if reader.from.Exists() {
		ok = p.linkWritten(reader)
	} else {
		ok = p.linkDefault(reader, previous)
	}
	if !ok {
		reader.inputs = append(reader.inputs, input{part: &part{unknown: true}})
	}
	for _, in := range reader.inputs {
		in.part.read = true
	}
}

func (p *parser) linkDefault(reader, previous *part) bool {
	if previous == nil {
		if len(p.sources) != 1 {
			if len(p.sources) > 1 && !reader.unknown && !slices.ContainsFunc(p.sources, isUnknown) {
				reader.at.Errorf("there are several sources; add from: %s, or a list to merge them",
					spec.Join(p.names[:len(p.sources)], "or"))
			}
			return false
		}
		previous = p.sources[0]
	}
	if branches := previous.branches(); len(branches) > 0 {
		mend := "give it an id, and add from: ID." + branches[0]
		if previous.name != "" {
			mend = "add from: " + spec.Join(previous.branchNames(), "or")
		}
		reader.at.Errorf("without from this reads %s, which has branches; %s", previous.label, mend)
		return false
	}
	reader.inputs = []input{{part: previous, at: reader.at}}
	return true
}

func isUnknown(pt *part) bool { return pt.unknown }

func (p *parser) linkWritten(reader *part) bool {
	if reader.from.IsEmpty() {
		reader.from.Errorf("from is empty; name a source, a step or a branch")
		return false
	}
	items := reader.from.OneOrList()
	if p.inputs += len(items); p.inputs > maxInputs {
		if p.inputs-len(items) <= maxInputs {
			reader.from.Errorf("all from lists together pass the limit of %d entries; split the topology", maxInputs)
		}
		return false
	}
	ok := len(items) > 0
	seen := map[string]bool{}
	for _, item := range items {
		reference, readable := item.Scalar("the name of a source, a step or a branch")
		if readable && seen[reference] {
			item.Errorf("%q stands twice in from, which would double its records; keep one", reference)
			continue
		}
		seen[reference] = true
		if !readable || !p.resolve(reader, reference, item) {
			ok = false
		}
	}
	return ok
}

func (p *parser) resolve(reader *part, reference string, at spec.Node) bool {
	name, branch, branched := reference, "", false
	if p.byName[reference] == nil {
		name, branch, branched = strings.Cut(reference, ".")
	}
	from := p.byName[name]
	if from == nil {
		if !p.lostName {
			at.Errorf("from names %q, which is no source or step; %s", name, p.file.Suggest(name, p.names))
		}
		return false
	}
	branches := from.branches()
	index := slices.Index(branches, branch)
	switch {
	case from.unknown || !branched && len(branches) == 0:
		index = 0
	case len(branches) == 0:
		at.Errorf("%s has no branches; write %s alone", from.label, name)
	case !branched:
		at.Errorf("%s has branches; write %s", from.label, spec.Join(from.branchNames(), "or"))
	case index < 0:
		at.Errorf("%s has no branch %q; %s", from.label, branch, p.file.Suggest(branch, branches))
	}
	if index >= 0 {
		reader.inputs = append(reader.inputs, input{part: from, branch: index, at: at, written: true})
	}
	return index >= 0
}

func (pt *part) branches() []string {
	if pt.node == nil || pt.unknown {
		return nil
	}
	return pt.node.Traits.Branches
}

func (pt *part) branchNames() []string {
	var names []string
	for _, branch := range pt.branches() {
		names = append(names, pt.name+"."+branch)
	}
	return names
}
