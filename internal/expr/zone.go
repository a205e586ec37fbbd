package expr

import (
	"slices"
	"time"

	"github.com/weirstream/weir/internal/record"
)

// inZone returns a copy of a tree, in which the calls that read local times are given zone.
func inZone(n *node, zone *time.Location) *node {
	if n == nil {
		return nil
	}
	zoned := *n
	zoned.args = slices.Clone(n.args)
	for i, arg := range n.args {
		zoned.args[i] = inZone(arg, zone)
	}
	if n.op != opCall {
		return &zoned
	}
	params := n.function.params
	switch {
	case n.name == "parse_time" && len(n.args) == 1:
		zoned.function = localReader(zone, params[0])
	case (n.name == "parse_time" || n.name == "make_time") && len(n.args) < len(params):
		for len(zoned.args) < len(params)-1 {
			zoned.args = append(zoned.args, numberNode("0", n.offset))
		}
		zoned.args = append(zoned.args, textNode(zone.String(), n.offset))
	}
	for i, arg := range zoned.args {
		if i < len(params) && params[i].isTime {
			zoned.args[i] = &node{op: opCall, name: n.name, function: localReader(zone, params[i]), args: []*node{arg}, offset: arg.offset}
		}
	}
	return &zoned
}

// localReader returns a function that reads its one argument as a time in zone.
func localReader(zone *time.Location, p param) *function {
	return &function{name: "parse_time", params: params(p), run: func(_ *record.Arena, args []record.Value) (record.Value, error) {
		ms, err := readTimeIn(args[0], zone)
		return record.OfMillis(ms), err
	}}
}
