package steps_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/internal/steps/internal/steptest"
	"github.com/weirstream/weir/topology"
)

// chain builds stateless steps, one after another, and returns a function that gives them a JSON value. With staged, a
// record is copied between any two of them, as it is between the stages of a pipeline.
func chain(t *testing.T, steps string, staged bool, sink step.Emit) func(value []byte) {
	t.Helper()
	plan, err := topology.Parse("job.yaml", steptest.File(steps))
	if err != nil {
		t.Fatal(err)
	}
	g := graph.Sealed(*plan).Open()
	reads := g.Sources[0].Reads
	emit := sink
	var freezers []*record.Freezer
	for i := len(g.Nodes) - 1; i >= 0; i-- {
		if staged {
			freezer := &record.Freezer{}
			next := emit
			freezers = append(freezers, freezer)
			thawed := record.New(g.Fields, &record.Meta{Arena: &record.Arena{}})
			emit = func(r *record.Record) {
				var frozen record.Frozen
				freezer.Freeze(r, reads, &frozen)
				thawed.Arena.Reset()
				freezer.Thaw(&frozen, reads, thawed)
				next(thawed)
			}
		}
		emit = g.Nodes[i].Step.(step.Stateless).Build(step.Env{
			Fields: g.Fields, Outputs: []step.Emit{emit},
			Fail: func(_ *record.Record, _ step.Reason, err error) { t.Fatal(err) },
		})
	}
	decoder := g.Sources[0].Values.Codec.NewDecoder(format.DecoderConfig{Reads: reads})
	in := record.New(g.Fields, &record.Meta{Arena: &record.Arena{}})
	return func(value []byte) {
		for _, freezer := range freezers {
			freezer.Input(value)
		}
		in.Arena.Reset()
		if err := decoder.Decode(value, in); err != nil {
			t.Fatal(err)
		}
		emit(in)
	}
}

// The work is counted by changing the order's text in place after the first few elements: any later walk over it gives
// another result.
func TestWorkOnTheWholeListIsNotRepeatedForEachElement(t *testing.T) {
	const elements, allowedWalks = 1000, 4
	list := "[" + strings.Repeat("1,", elements-1) + "1]"
	other := "[" + strings.Repeat("22,", elements-1) + "22]"
	for steps, want := range map[string]string{
		"{select: {v: len(top)}}":                                     `{"v":1000}`,
		"{select: {v: line + len(order.other)}}":                      `{"v":1001}`,
		"{select: {v: line * list_sum(order.other)}}":                 `{"v":22000}`,
		"{select: {v: 'let all = order.other; line + len(all)'}}":     `{"v":1001}`,
		"{select: {v: 'count([line], # < len(order.other))'}}":        `{"v":1}`,
		"{select: {v: 'sum(order.other, # * 2) + line'}}":             `{"v":44001}`,
		"{select: {v: 'order.other[999] + line'}}":                    `{"v":23}`,
		"{filter: 'len(order.other) == 1000'}, {select: [line]}":      `{"line":1}`,
		"{set: {all: reverse(order.other)}}, {select: {v: len(all)}}": `{"v":1000}`,
		"{explode: {n: '[1]'}}, {select: {v: n + len(order.other)}}":  `{"v":1001}`,
		"{drop_fields: [order, top]}":                                 `{"id":7,"line":1}`,
	} {
		for _, staged := range []bool{false, true} {
			value := fmt.Appendf(nil, `{"top":%s,"id":7,"order":{"lines":%s,"other":%[1]s}}`, other, list)
			emitted := 0
			walks := 0
			chain(t, "{explode: {line: order.lines}}, "+steps, staged, func(r *record.Record) {
				if string(r.AppendJSON(nil)) != want {
					walks++
				}
				emitted++
				if emitted == allowedWalks {
					copy(value, bytes.ReplaceAll(value, []byte(":[22,22,22,22,"), []byte(`:[1],"x":[333,`)))
				}
			})(value)
			if emitted != elements || walks > 0 {
				t.Errorf("%s, staged %v: %d records, and %d walks after the first %d", steps, staged, emitted, walks, allowedWalks)
			}
		}
	}
}

// Values that are built for each element, and the next record, lie where the last ones did, and are as long.
func TestNothingIsRecalledForAnotherValueInTheSamePlace(t *testing.T) {
	const steps = "{explode: {n: '1..4'}}, {set: {built: 'map(xs, # * n)'}}, {explode: {m: '1..3'}}, " +
		"{select: {v: 'list_sum(built) + list_sum(xs)'}}"
	for _, staged := range []bool{false, true} {
		var got, want []string
		add := chain(t, steps, staged, func(r *record.Record) { got = append(got, string(r.AppendJSON(nil))) })
		var value []byte
		for _, x := range []int{1, 2} {
			if staged { // a pipeline has its own copy of each input
				value = nil
			}
			value = fmt.Appendf(value[:0], `{"xs":[%s%d]}`, strings.Repeat(fmt.Sprint(x, ","), 199), x)
			add(value)
			for i := range 12 {
				want = append(want, fmt.Sprintf(`{"v":%d}`, 200*x*(i/3+2)))
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("staged %v:\n got %v\nwant %v", staged, got, want)
		}
	}
}

func TestExplodingALongRecordAllocatesNothingForEachElement(t *testing.T) {
	line := fmt.Sprintf(`{"sku":"a","note":"%0300d"}`, 0)
	value := []byte(`{"lines":[` + strings.Repeat(line+",", 99) + line + "]}")
	add := chain(t, "{explode: {line: lines}}, {select: {sku: upper(line.sku), of: len(lines)}}", false, func(*record.Record) {})
	if allocations := testing.AllocsPerRun(10, func() { add(value) }); allocations > 0 {
		t.Errorf("%v allocations for 100 elements", allocations)
	}
}
