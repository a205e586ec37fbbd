package match

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/expr"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/spec"
	"github.com/weirstream/weir/internal/step"
)

// Config describes a match step.
type Config struct {
	By step.By
	// Within is at least a millisecond.
	Within  time.Duration
	Overlap bool
	// Sequence has from 1 to maxElements elements.
	Sequence []Element
}

// Element is one record of a sequence.
type Element struct {
	// As is the field that holds the record. No other element has it, nor does Config.By.
	As *record.Field
	// When may read earlier elements by their As. Any other name is a field of the record.
	When *expr.Expr
	// Absent says that no such record may come, and then there is no As. It is only for the last of several elements.
	Absent bool
}

// New returns the step that c describes.
func New(c Config) step.Step {
	m := &match{by: c.By, within: c.Within.Milliseconds(), overlap: c.Overlap}
	for i, e := range c.Sequence {
		if !e.Absent {
			m.names = append(m.names, e.As)
		}
		var sees []int
		for _, use := range e.uses() {
			if at := c.indexOf(use.Field); at >= 0 && at < i {
				sees = append(sees, at)
			}
		}
		m.elements = append(m.elements, element{when: e.When, sees: sees})
	}
	return m
}

func (e Element) uses() []expr.Use {
	if e.When == nil { // after an error in the file
		return nil
	}
	return e.When.Fields()
}

// indexOf returns the index of the element with that name, or -1.
func (c *Config) indexOf(name *record.Field) int {
	return slices.IndexFunc(c.Sequence, func(e Element) bool { return e.As == name })
}

func parse(n spec.Node, _ step.Scope) step.Step {
	o := n.Mapping(options)
	c := Config{By: step.Assignments(spec.ReadBy(o.Get("by")))}
	c.Within, _ = spec.ReadPositiveDuration(o.Get("within"))
	c.Overlap, _ = spec.ReadBool(o.Get("overlap"))

	sequence := o.Get("sequence")
	if sequence.IsEmpty() {
		sequence.Errorf("the sequence is empty; write - {as: NAME, when: EXPRESSION}")
	}
	items := sequence.List("a list of {as: NAME, when: EXPRESSION}")
	if len(items) > maxElements {
		items[maxElements].Errorf("the sequence has %d elements, and the limit is %d; chain two match steps", len(items), maxElements)
		return New(c)
	}
	for i, item := range items {
		if e := item.Called("an element").Mapping(elementOptions); e.Has("absent") {
			c.parseAbsent(e, i, len(items))
		} else {
			c.parseElement(e)
		}
	}
	c.warnOfLaterNames(n.File())
	return New(c)
}

func (c *Config) parseElement(e spec.Mapping) {
	if e.Sound && (!e.Has("as") || !e.Has("when")) {
		e.Errorf("an element needs both `as` and `when`; write {as: NAME, when: EXPRESSION}")
	}
	name := spec.ReadField(e.Get("as"))
	switch {
	case name == nil:
	case c.indexOf(name) >= 0:
		e.Get("as").Errorf("an earlier element is named %q too; choose another name", name.Name)
	case slices.ContainsFunc(c.By, func(part step.Assignment) bool { return part.Field == name }):
		e.Get("as").Errorf("the result has a field %q already, from `by`; choose another name", name.Name)
	}
	c.Sequence = append(c.Sequence, Element{As: name, When: spec.ReadExpr(e.Get("when"))})
}

func (c *Config) parseAbsent(e spec.Mapping, index, count int) {
	switch {
	case e.Has("as") || e.Has("when"):
		e.Key("absent").Errorf("an absent record has no `as` or `when`; write {absent: EXPRESSION} as an element of its own")
	case index == 0:
		e.Key("absent").Errorf("a sequence cannot start with `absent`, since time runs from its first record; put {as, when} before it")
	case index < count-1:
		e.Key("absent").Errorf("only the last element may be `absent`; move it to the end")
	}
	c.Sequence = append(c.Sequence, Element{Absent: true, When: spec.ReadExpr(e.Get("absent"))})
}

// warnOfLaterNames warns where an element reads its own name, or that of a later one.
func (c *Config) warnOfLaterNames(file *spec.File) {
	for i, e := range c.Sequence {
		for _, use := range e.uses() {
			if c.indexOf(use.Field) >= i {
				file.Report.Warnf(file.Spans[e.When].Start,
					"%q is read here as a field of the record, since an element sees only earlier ones by name", use.Field.Name)
			}
		}
	}
}
