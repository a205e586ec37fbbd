package join

import "github.com/weirstream/weir/internal/step"

// One call visits so many rows, and emits about so many bytes.
const (
	rowsPerCall  = 500
	bytesPerCall = 1 << 20
)

// probe is one call's share of pairing a row with the other side's.
type probe struct {
	key    []byte
	own    id
	packed []byte

	paired         bool
	visited, bytes int
	err            error
}

// start pairs a row that has just come, and needs c.head to be its key's.
func (c *receiver) start(p *probe) error {
	first := id{side: p.own.side.other(), time: p.own.time - c.within}
	switch others := &c.head.sides[first.side]; {
	case others.rows == 0 || others.latest < first.time:
	case others.rows > uint64(len(others.listed)):
		return c.scan(*p, first, &p.paired)
	default:
		for _, other := range others.listed {
			if other.time > p.own.time+c.within || other.time >= first.time && !c.visit(p, other, c.state.Get(c.rowKey(p.key, other))) {
				break
			}
		}
	}
	return p.err
}

// resume goes on with a probe whose timer, less the id at which it goes on, is front.
func (c *receiver) resume(front []byte, next id) (err error) {
	var p probe
	p.key, p.own, err = cutID(front)
	if err != nil {
		return err
	}
	p.packed, p.paired, err = readEntry(c.state.Get(c.rowKey(p.key, p.own)))
	if err != nil {
		return err
	}
	var paired bool
	err = c.scan(p, next, &paired)
	if paired && !p.paired { // `where` let no earlier row pass
		c.putRow(p.key, p.own, p.packed, true)
	}
	return err
}

// scan takes its probe by value, so that only a probe that scans is moved to the heap. It meets no deleted keys, since
// a row in range has not expired.
func (c *receiver) scan(p probe, first id, paired *bool) error {
	name := first.append(append([]byte(nil), p.key...))
	c.state.Scan(name[:len(p.key)+1], name[len(p.key)+1:], func(key, entry []byte) bool {
		var other id
		_, other, p.err = cutID(key)
		return p.err == nil && other.time <= p.own.time+c.within && c.visit(&p, other, entry)
	})
	*paired = p.paired
	return p.err
}

// visit pairs the probe's row with one in range, and reports whether to go on to the next.
func (c *receiver) visit(p *probe, other id, entry []byte) bool {
	p.visited++
	if p.visited > rowsPerCall || p.bytes > bytesPerCall {
		c.name = append(other.append(c.rowKey(p.key, p.own)), probeTimer)
		c.state.SetTimer(step.Now, c.name)
		return false
	}
	if other.sequence > p.own.sequence {
		return true
	}
	packed, matched, err := readEntry(entry)
	var pairs bool
	switch {
	case err != nil:
	case p.own.side == fromSide:
		pairs, err = c.pair(p.packed, packed, p.paired)
	default:
		pairs, err = c.pair(packed, p.packed, matched)
	}
	p.err = err
	p.paired = p.paired || pairs
	p.bytes = p.bytes + len(p.packed) + len(packed)
	if pairs && !matched && c.tracksMatches(other.side) {
		c.putRow(p.key, other, packed, true)
	}
	decided := p.paired && p.own.side == fromSide && !c.emitsPairs() && c.where == nil
	return err == nil && !decided
}
