package yaml

import (
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/spec"
)

// testStart is 2100-01-01T00:00:00Z: after any ordinary date in a test's data, and the same on every day.
const testStart = 4102444800000

var moveOptions = []spec.Option{
	{Name: "advance", Type: spec.Duration, Doc: "moves the clock on by this much"},
	{Name: "clock", Type: spec.Text, Doc: "moves the clock on to this time; as the first entry, starts it there"},
	{Name: "close", Type: spec.Enum, Values: []string{"windows"}, Doc: "closes every open window"},
}

var givenOptions = slices.Concat(envelopeOptions, moveOptions)

var testOptions = []spec.Option{
	{Name: "name", Type: spec.Text, Required: true, Doc: "what the test shows"},
	{Name: "given", Type: spec.ListOfKeys, Required: true, Options: givenOptions, Doc: "a list of input records and moves of the clock"},
	{Name: "expect", Type: spec.ListOfKeys, Required: true, Options: envelopeOptions, Doc: "a list of all results and dead letters, or [] for none"},
	{Name: "compacted", Type: spec.Bool, Default: "false", Doc: "expect only the last result of each key, and none for a key that ends in a tombstone"},
}

// readTests comes after the sources and sinks, which its envelopes name.
func (p *parser) readTests(n spec.Node) {
	lines := map[string]int{}
	ends := p.ends()
	for _, item := range n.List("a list, each entry after a dash, as in - name: drops bots") {
		m := item.Called("a test").Mapping(testOptions)
		name, named := spec.ReadText(m.Get("name"))
		switch first, taken := lines[name]; {
		case !named:
		case strings.TrimSpace(name) == "":
			m.Get("name").Errorf("the test's name is empty; say what it shows")
		case taken:
			m.Get("name").Errorf("the test on line %d has this name too; choose another", first)
		default:
			lines[name] = m.Line()
		}
		test := graph.Test{Name: name, Line: m.Line(), Start: testStart}
		test.Compacted, _ = spec.ReadBool(m.Get("compacted"))
		ends.readGiven(&test, m.Get("given"))
		for _, item := range m.Get("expect").List("a list, each entry after a dash, as in - value: {total: 5}") {
			test.Expect = append(test.Expect, ends.readOutput(item.Called("an expected record").Mapping(envelopeOptions)))
		}
		p.graph.Tests = append(p.graph.Tests, test)
	}
}

func (e *ends) readGiven(test *graph.Test, n spec.Node) {
	const example = "- value: {amount: 5}"
	if n.IsEmpty() {
		n.Errorf("given is empty; list the input, as in %s", example)
	}
	now := test.Start
	for i, item := range n.List("a list, each entry after a dash, as in " + example) {
		m := item.Called("an entry of given").Mapping(givenOptions)
		given := graph.Given{Line: m.Line()}
		switch move := moveOf(m); move {
		case "advance":
			by, _ := spec.ReadDuration(m.Get(move))
			now += by.Milliseconds()
			if now > maxTimestamp {
				m.Get(move).Errorf("this takes the clock past the year 2262; advance it less")
				now = test.Start
			}
		case "clock":
			switch to, ok := readTimestamp(m.Get(move)); {
			case ok && i == 0:
				test.Start = to
				now = to
				continue
			case ok && to < now:
				m.Get(move).Errorf("the clock cannot go back from %s; to start it earlier, make `clock` the first entry of given",
					time.UnixMilli(now).UTC().Format(time.RFC3339Nano))
			case ok:
				now = to
			}
		case "close":
			_, given.Close = spec.ReadEnum(m.Get(move), "windows")
		default:
			given.Source, given.Record = e.readInput(m)
		}
		given.Clock = now
		test.Given = append(test.Given, given)
	}
}

// moveOf returns the key of the move that an entry makes, or "" where it is a record.
func moveOf(m spec.Mapping) string {
	i := slices.IndexFunc(moveOptions, func(o spec.Option) bool { return m.Has(o.Name) })
	if i < 0 {
		return ""
	}
	move := moveOptions[i].Name
	for _, other := range givenOptions {
		if m.Sound && other.Name != move && m.Has(other.Name) {
			m.Key(move).Errorf("`%s` shares its entry with `%s`; give it one of its own, after a dash", move, other.Name)
			break
		}
	}
	return move
}
