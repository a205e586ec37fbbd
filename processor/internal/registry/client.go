// Package registry is the client of a schema registry. Readers of partitions never wait for it: they are told that an
// answer is pending, and are woken when it has come. It imports format, and franz-go's sr.
//
// An id may be registered at any time, and a node of the registry may hear of it late. So "not found" holds only for
// records that were in their topic some seconds before the question was put. A View notes the time together with an
// offset that the log has reached, and miss.confirmed decides whether an answer is good for the records below that offset.
package registry

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/weirstream/weir/internal/format"
)

// Bounds on what is remembered.
const (
	maxKnown      = 1024
	maxKnownBytes = 16 << 20 // of the schemas' text
	maxMissing    = 4096
)

// Client is safe for concurrent use.
type Client struct {
	// URL is that of the registry.
	URL string

	api  *sr.Client
	http *http.Client
	log  *slog.Logger

	background context.Context
	quit       context.CancelFunc
	jobs       sync.WaitGroup
	gate       sync.Mutex // held by the search that is next to send a request; taken before mu

	mu         sync.Mutex
	known      map[int32]answer // for good, since an id never changes its meaning
	knownBytes int
	missing    map[int32]miss
	searches   map[int32]*search
	ration     ration
	told       time.Time // of an outage that is not over
}

// answer is what an id stands for: a schema, or why records of it cannot be read.
type answer struct {
	schema format.Schema
	err    error
	bytes  int
}

// search is the work on one id. There are at most as many as views.
type search struct {
	wake []chan<- struct{}
	done bool
	err  error // that no wait would fix
}

// New returns a client that has not yet asked anything. The login and the timeout are left to over.
func New(url string, over *http.Client, log *slog.Logger) (*Client, error) {
	api, err := sr.NewClient(sr.URLs(url), sr.HTTPClient(limited(over)), sr.UserAgent("weir"))
	if err != nil {
		return nil, fmt.Errorf("setting up the schema registry's client: %w", err)
	}
	c := &Client{URL: url, api: api, http: over, log: log, known: map[int32]answer{}, missing: map[int32]miss{}, searches: map[int32]*search{}}
	c.background, c.quit = context.WithCancel(context.Background())
	return c, nil
}

// Close ends all searches. No view may be in use.
func (c *Client) Close() {
	c.quit()
	c.jobs.Wait()
	c.http.CloseIdleConnections()
}

// seek returns the search for an id, started if need be. The caller holds mu.
func (c *Client) seek(id int32, since time.Time) *search {
	if s := c.searches[id]; s != nil {
		return s
	}
	s := &search{}
	c.searches[id] = s
	c.jobs.Go(func() {
		err := c.find(id, since)
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.searches, id)
		s.done = true
		s.err = err
		for _, wake := range s.wake {
			select {
			case wake <- struct{}{}:
			default:
			}
		}
	})
	return s
}

// find asks until it can leave an answer for id in known, in missing or in the listing.
func (c *Client) find(id int32, since time.Time) error {
	for c.admit(id, since) {
		done, err := c.ask(id, since)
		if done || err != nil {
			return err
		}
	}
	return c.background.Err()
}

// ask gets one answer for id, and reports whether that ends the search.
func (c *Client) ask(id int32, since time.Time) (done bool, err error) {
	var asked time.Time
	var found answer
	err = c.persist(c.background, func(ctx context.Context) (err error) {
		asked = time.Now()
		found, err = c.byID(ctx, id)
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.remember(id, found)
		return true, nil
	}
	if !isAbsent(err) {
		return true, fmt.Errorf("fetching the schema with id %d: %w", id, err)
	}
	now := time.Now()
	earlier, again := c.missing[id]
	if !again && len(c.missing) == maxMissing {
		clear(c.missing)
	}
	c.missing[id] = earlier.withAnswer(err, asked, now)
	c.ration.missed(again, now)
	return c.missing[id].confirmed(since, now), nil
}

// remember makes room by forgetting ids at random. Tasks keep the decoders that they use.
func (c *Client) remember(id int32, found answer) {
	for old, a := range c.known {
		if len(c.known) < maxKnown && c.knownBytes+found.bytes <= maxKnownBytes {
			break
		}
		delete(c.known, old)
		c.knownBytes -= a.bytes
	}
	delete(c.missing, id)
	c.known[id] = found
	c.knownBytes = c.knownBytes + found.bytes
}
