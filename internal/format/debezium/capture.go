package debezium

import (
	"hash/crc32"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/record"
)

// Capture describes the event that Row has last read without a fault, or with ErrTruncate. timestamp stands in for a
// time that the event lacks.
func (u *Unwrapper) Capture(timestamp int64, a *record.Arena) record.Capture {
	c := record.Capture{Op: record.Deleted, Millis: timestamp}
	switch u.last.op.Text() {
	case "r":
		c.Op = record.Snapshot
	case "c":
		c.Op = record.Created
	case "u":
		c.Op = record.Updated
	case "t":
		c.Op = record.Truncated
	}
	if u.last.time.Kind() == record.Int {
		c.Millis = u.last.time.Int()
	}
	var file uint64
	members := u.last.source.Members()
	for name, v, ok := members.Next(a); ok; name, v, ok = members.Next(a) {
		switch name {
		case "ts_ms":
			if v.Kind() == record.Int {
				c.Millis = v.Int()
			}
		case "lsn", "pos", "scn": // PostgreSQL's, MySQL's within a file, and Oracle's
			c.Log = wholeNumber(v)
		case "file": // as in mysql-bin.000003
			file = wholeNumber(record.OfText(v.Text()[strings.LastIndexByte(v.Text(), '.')+1:]))
		case "db", "schema", "table": // in any order
			c.Table += crc32.Update(uint32(len(name)), crc32.IEEETable, record.Bytes(v.Text()))
		}
	}
	c.Log += file << binlogBits
	return c
}

// binlogBits is room for the offsets in one file of MySQL's log.
const binlogBits = 40

// wholeNumber returns zero for a value that is none.
func wholeNumber(v record.Value) uint64 {
	if v.Kind() == record.Int {
		return uint64(max(v.Int(), 0))
	}
	if v.Text() == "" {
		return 0
	}
	n, _ := strconv.ParseUint(v.Text(), 10, 64)
	return n
}

// Before returns what the event that Row has last read tells of the row before it, or null. By default PostgreSQL gives
// only the primary key there, with made-up values in the other columns.
func (u *Unwrapper) Before(a *record.Arena) record.Value {
	return u.lastRow(u.last.before, u.schema, a)
}
