package registry

import (
	"time"

	"github.com/weirstream/weir/internal/format"
)

// View is the registry as the reader of one partition sees it. It is for one goroutine at a time.
type View struct {
	client *Client
	wake   chan<- struct{}
	logEnd int64

	// Every record below horizon was in the log at the time since. The two move only when a record
	// lies beyond them, so that one answer serves as many records as it can.
	horizon int64
	since   time.Time

	awaited *search
}

// View returns a view that signals wake, without blocking, when what it waits for has come.
func (c *Client) View(wake chan<- struct{}) *View { return &View{client: c, wake: wake} }

// Ready reports whether the partition may be read on. It takes the offset at which the log has been seen to end. An
// error is one that no wait would fix. A nil view is always ready.
func (v *View) Ready(logEnd int64) (bool, error) {
	if v == nil {
		return true, nil
	}
	v.logEnd = logEnd
	if v.awaited == nil {
		return true, nil
	}
	v.client.mu.Lock()
	defer v.client.mu.Unlock()
	if !v.awaited.done || v.awaited.err != nil {
		return false, v.awaited.err
	}
	v.awaited = nil
	return true, nil
}

// ByID implements format.Schemas. After a format.Pending, the view is not Ready until there is news.
func (v *View) ByID(id int32, offset int64) (format.Schema, error) {
	c := v.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if found, ok := c.known[id]; ok {
		return found.schema, found.err
	}
	now := time.Now()
	if offset >= v.horizon {
		v.horizon = max(v.logEnd, offset+1)
		v.since = now
	}
	if m := c.missing[id]; m.confirmed(v.since, now) {
		return nil, m.err
	}
	if c.ration.listing.lacks(id, v.since, now) {
		return nil, format.UnknownID(id)
	}
	v.awaited = c.seek(id, v.since)
	v.awaited.wake = append(v.awaited.wake, v.wake)
	return nil, format.Pending{Offset: offset}
}
