package registry

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
)

// What unknown ids may cost the registry. Ids that it has are fetched without delay while none is missed.
const (
	burst     = 8                      // distinct misses, after which a listing is tried
	missGap   = 20 * time.Millisecond  // from a miss to the next request
	repeatGap = 250 * time.Millisecond // between requests for one id, after its second
	// Between listings: at least listingGap, and listingRest times as long as the last one took.
	listingGap  = time.Second
	listingRest = 4
	refusalGap  = 30 * time.Second // after a listing has failed

	pageSize = 1000
	maxPages = 200
)

// ration decides how and when the registry is next asked.
type ration struct {
	misses      int // of distinct ids, since the last listing
	nextSingle  time.Time
	nextListing time.Time
	refused     bool // the last listing failed
	listing     listing
}

func (r *ration) missed(again bool, now time.Time) {
	if !again {
		r.misses++
	}
	r.nextSingle = later(r.nextSingle, now).Add(missGap)
}

func (r *ration) wantsListing(id int32, since, now time.Time) bool {
	useful := now.Sub(since) >= lagAllowed && !r.listing.covers(since, now) && !r.listing.ids[id]
	return r.misses >= burst && useful && (!r.refused || now.After(r.nextListing))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// admit waits until id may be asked for, and reports whether that is still needed.
func (c *Client) admit(id int32, since time.Time) bool {
	_, repeat := c.rationFor(id)
	if !pause(c.background, time.Until(repeat)) {
		return false
	}
	c.gate.Lock()
	defer c.gate.Unlock()
	r, _ := c.rationFor(id)
	if r.wantsListing(id, since, time.Now()) && pause(c.background, time.Until(r.nextListing)) {
		c.relist()
		r, _ = c.rationFor(id)
	}
	return !r.listing.lacks(id, since, time.Now()) && pause(c.background, time.Until(r.nextSingle))
}

// rationFor returns the ration as it stands, and when id may be asked for again.
func (c *Client) rationFor(id int32) (ration, time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.missing[id]
	if m.answers < 2 {
		return c.ration, time.Time{}
	}
	return c.ration, m.answered.Add(repeatGap)
}

// relist replaces the listing. One that leaves out an id which was fetched before is partial, and is not trusted.
func (c *Client) relist() {
	c.mu.Lock()
	var fetched []int32
	for id := range c.known {
		fetched = append(fetched, id)
	}
	c.mu.Unlock()
	began := time.Now()
	ids, err := c.list(c.background)
	for _, id := range fetched {
		if err == nil && !ids[id] {
			err = errors.New("the list leaves out schemas that the registry has")
		}
	}
	if err == nil && len(ids) == 0 {
		err = c.confirmEmpty()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	r := &c.ration
	if err != nil {
		if !r.refused && c.background.Err() == nil {
			c.log.Warn("many records name unknown schemas, and the registry gives no list of its ids; asking for each is slow", "error", plain(err))
		}
		r.refused = true
		r.nextListing = time.Now().Add(refusalGap)
		return
	}
	r.listing = listing{ids: ids, asked: began, answered: time.Now()}
	r.misses = 0
	r.refused = false
	r.nextListing = time.Now().Add(max(listingGap, listingRest*time.Since(began)))
}

// confirmEmpty tells a registry without schemas from one that keeps its list to itself.
func (c *Client) confirmEmpty() error {
	subjects, err := c.api.Subjects(sr.WithParams(c.background, sr.ShowDeleted))
	if err == nil && len(subjects) > 0 {
		return errors.New("the list is empty, though the registry has subjects")
	}
	return err
}

// list reads pages until one brings nothing new, since a registry may cut pages short, or know nothing of paging.
func (c *Client) list(ctx context.Context) (map[int32]bool, error) {
	type entry struct {
		Subject string
		Version int
		ID      int32
	}
	ids := map[int32]bool{}
	seen := map[entry]bool{}
	offset := 0
	for range maxPages {
		var page []entry
		paged := sr.WithParams(ctx, sr.ShowDeleted, sr.Offset(offset), sr.Limit(pageSize))
		if err := c.api.Do(paged, http.MethodGet, "/schemas", nil, &page); err != nil {
			return nil, err
		}
		before := len(seen)
		for _, e := range page {
			ids[e.ID] = true
			seen[e] = true
		}
		switch offset += len(page); {
		case len(seen) > before:
		case len(page) == pageSize: // it honours the limit, but not the offset
			return nil, errors.New("the list cannot be read past its first page")
		default:
			return ids, nil
		}
	}
	return nil, errors.New("the list is too long")
}

// pause reports whether d passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
