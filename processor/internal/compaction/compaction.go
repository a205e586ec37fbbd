// Package compaction decides whether a reader of a compacted log may have missed a tombstone. It is pure.
//
// A log has a record at every offset, counting markers and aborted records, until the log cleaner has been through it.
// So a reader that meets no missing offset has seen every tombstone, whatever delete.retention.ms is or has been. A
// missing offset may have been the tombstone of a key that the reader holds.
//
// The exception is a first pass, which starts with nothing and must cross the part that was cleaned before it began.
// Kafka keeps a tombstone for delete.retention.ms after it has removed the key's last value, so that such a pass can
// finish. A pass that was interrupted has no such promise.
package compaction

import "time"

// longestPause is how long a first pass may go without reading before it counts as interrupted.
const longestPause = 20 * time.Second

// Pass is a reader's way through one partition. The zero value is that of a reader which has caught up before.
type Pass struct {
	// LastRead is when a first pass last read, in epoch milliseconds. It is zero in any other pass.
	LastRead int64 `json:"last_read,omitempty"`
}

// FirstPass returns the pass of a reader that holds nothing.
func FirstPass(now time.Time) Pass { return Pass{LastRead: now.UnixMilli()} }

// CaughtUp ends a first pass, once the reader has reached the end of the log.
func (p *Pass) CaughtUp() { p.LastRead = 0 }

// Read notes that the reader is about to take a batch. gap says that offsets are missing between the reader's position
// and the end of the batch. If Read returns false, the reader may have missed a tombstone, and must start again.
func (p *Pass) Read(gap bool, now time.Time) bool {
	if p.LastRead == 0 || now.Sub(time.UnixMilli(p.LastRead)) > longestPause {
		p.LastRead = 0
		return !gap
	}
	p.LastRead = now.UnixMilli()
	return true
}
