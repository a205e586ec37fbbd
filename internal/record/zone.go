package record

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // so that zones work on a machine without a zone database
)

// zones holds the zones read so far, since one that comes from the data would otherwise cost a file read for each
// record. Only valid names enter, which bounds it.
var zones sync.Map

// Zone returns the time zone with a name such as Europe/Berlin or +05:30.
func Zone(name string) (*time.Location, error) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	name = strings.Clone(name)
	var zone *time.Location
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		zone = time.FixedZone(name, offset)
	} else if name != "Local" && name != "localtime" && len(name) < 64 && name == path.Clean(name) { // a machine's own zone would vary the results
		zone, _ = time.LoadLocation(name)
	}
	if zone == nil {
		return nil, fmt.Errorf(`unknown time zone %q; use a name such as "Europe/Berlin" or "UTC", or an offset such as "+05:30"`, excerpt(name))
	}
	zones.Store(name, zone)
	return zone, nil
}

// fromLocal returns the epoch milliseconds at which the clocks of zone show local, which is counted as if it were UTC.
//
// A time that the clocks skip is read with the offset from before the change, as java.time reads it. Of a time that
// they show twice, the one nearer to near is taken, and the first if near is NoTime.
func fromLocal(local int64, zone *time.Location, near int64) int64 {
	const day = 24 * 60 * 60 * 1000
	offsetAt := func(ms int64) int64 {
		_, seconds := time.UnixMilli(ms).In(zone).Zone()
		return int64(seconds) * 1000
	}
	before := offsetAt(local - day)
	after := offsetAt(local + day)
	first := local - before
	second := local - after
	switch {
	case before == after || offsetAt(second) != after:
		return first
	case offsetAt(first) != before || near > first+(second-first)/2:
		return second
	}
	return first
}
