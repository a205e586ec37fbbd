package use

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/topology/operator"
)

// This file is the half of operator.Context that needs `by`. It only notes changes, which the group applies.

var errNotTimed = errors.New("timers need the method Timer(operator.Context, string, operator.Record) error, which it lacks")

func (c *call) allowed(method, name string) bool {
	switch {
	case c.group == nil:
		c.refuse(fmt.Errorf("it called %s(%q), and only a step with `by` has state and timers; add `by` and an id beside `use`", method, name))
	case len(name) > maxNameBytes:
		c.refuse(fmt.Errorf("it called %s with a name of %d bytes, and the limit is %d", method, len(name), maxNameBytes))
	}
	return c.fault == nil
}

func (c *call) Get(name string) []byte {
	if !c.allowed("Get", name) {
		return nil
	}
	stored := c.group.entry(name)
	if stored == nil {
		return nil
	}
	return bytes.Clone(stored[1:])
}

func (c *call) Put(name string, value []byte) {
	if len(value) > maxEntryBytes {
		c.refuse(fmt.Errorf("the state entry %q has %d bytes, and the limit is %d; split it into several", name, len(value), maxEntryBytes))
	}
	if c.allowed("Put", name) {
		c.refuse(c.group.write(name, value, false))
	}
}

func (c *call) Delete(name string) {
	if c.allowed("Delete", name) {
		c.refuse(c.group.write(name, nil, true))
	}
}

func (c *call) SetTimer(name string, at time.Time) {
	if !c.allowed("SetTimer", name) {
		return
	}
	g := c.group
	deadline := at.UnixMilli()
	switch _, timed := c.op.(operator.Timed); {
	case !timed:
		c.refuse(errNotTimed)
	case at.IsZero() || at.Year() < 0 || at.After(lastTime):
		c.refuse(fmt.Errorf("it set the timer %q to %s; derive the time from the record's", name, formatTime(at)))
	case g.firing && deadline <= g.horizon:
		c.refuse(fmt.Errorf("it set the timer %q to %s, which would never end; a timer may set only later ones", name, formatTime(at)))
	case g.firing && g.state.Closing():
		c.ClearTimer(name)
	default:
		c.ClearTimer(name)
		g.next = append(g.next, timer{name, max(deadline, g.horizon)})
		if len(g.next) > maxTimers {
			c.refuse(fmt.Errorf("it set more than the limit of %d timers for one group", maxTimers))
		}
	}
}

func (c *call) ClearTimer(name string) {
	if c.allowed("ClearTimer", name) {
		c.group.next = slices.DeleteFunc(c.group.next, func(t timer) bool { return t.name == name })
	}
}
