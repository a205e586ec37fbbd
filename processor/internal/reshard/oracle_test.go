package reshard

import "fmt"

// cell is a state chunk of a step's state: the count of a slot's rows, that of one of its windows, or the window's timer.
type cell struct {
	kind cellKind
	step int
	end  int64
	slot uint16
}

type cellKind int

const (
	timer cellKind = iota
	window
	total
)

// event is what a batch did. It counts once the batch is committed.
type event struct {
	kind eventKind
	row  row
	cell cell // the row's window
	// count is what the state had: the slot's total before the row, or the rows of the window that fired.
	count int
}

type eventKind int

const (
	sent eventKind = iota
	counted
	late
	fired
)

type delivery struct {
	step int
	row  row
}

type lane struct {
	step   int
	origin int64
	slot   uint16
}

// oracle follows each step as if it had one shard, and knows nothing of the protocol.
type oracle struct {
	sent   map[delivery]bool
	last   map[lane]int64
	cells  map[cell]int
	closed map[cell]bool
}

func newOracle() oracle {
	return oracle{map[delivery]bool{}, map[lane]int64{}, map[cell]int{}, map[cell]bool{}}
}

func (o oracle) see(e event) error {
	switch e.kind {
	case sent:
		o.sent[delivery{e.cell.step, e.row}] = true
	case fired:
		if o.closed[e.cell] {
			return fmt.Errorf("closed twice: %+v", e.cell)
		} else if o.cells[e.cell] != e.count {
			return fmt.Errorf("lost: %+v closed with %d of %d rows", e.cell, e.count, o.cells[e.cell])
		}
		o.closed[e.cell] = true
		delete(o.cells, e.cell)
	default:
		return o.process(e)
	}
	return nil
}

func (o oracle) process(e event) error {
	d := delivery{e.cell.step, e.row}
	l := lane{e.cell.step, e.row.origin, e.row.slot}
	all := cell{kind: total, step: e.cell.step, slot: e.row.slot}
	switch {
	case !o.sent[d]:
		return fmt.Errorf("repeated: %+v", d)
	case o.last[l] >= e.row.number:
		return fmt.Errorf("reordered: %+v comes after %d", d, o.last[l])
	case o.cells[all] != e.count:
		return fmt.Errorf("lost: %+v met the state of %d rows, not %d", d, e.count, o.cells[all])
	case e.kind == late && !e.row.mayBeLate:
		return fmt.Errorf("closed early: %+v is late", d)
	case e.kind == counted && o.closed[e.cell]:
		return fmt.Errorf("closed twice: %+v opens its window again", d)
	}
	delete(o.sent, d)
	o.last[l] = e.row.number
	o.cells[all]++
	if e.kind == counted {
		o.cells[e.cell]++
	}
	return nil
}

// verdict is for when every partition has passed the end of time.
func (o oracle) verdict() error {
	if len(o.sent) > 0 {
		return fmt.Errorf("lost: rows were never processed: %+v", o.sent)
	}
	for c := range o.cells {
		if c.kind == window {
			return fmt.Errorf("deadlock: %+v never closes", c)
		}
	}
	return nil
}
