package top

import (
	"bytes"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/step"
)

// What a sender holds before it sends.
const (
	maxLists     = 4096
	maxHeldBytes = 2 << 20
	tableSize    = 2 * maxLists
)

// listBytes is about how much memory a list takes with a few candidates, beyond their rows.
const listBytes = 192

// extent is a part of some bytes.
type extent struct{ from, to int }

type candidate struct{ row, rank extent }

// shortlist has a bucket's best rows so far, in a heap with the worst first.
type shortlist struct {
	key     extent
	windows run
	bucket  uint64
	heap    []candidate
}

// shortlists is a hash table of them. All bytes lie in one buffer, so that a batch allocates nothing.
type shortlists struct {
	n      int
	table  [tableSize]uint16 // an index into lists, plus one
	lists  []shortlist
	last   int // the list that was last found
	bytes  []byte
	buffer *step.Buffer
}

func (s *shortlists) at(e extent) []byte { return s.bytes[e.from:e.to] }

func (s *shortlists) keep(b []byte) extent {
	s.bytes = append(s.bytes, b...)
	return extent{len(s.bytes) - len(b), len(s.bytes)}
}

func (s *shortlists) full() bool {
	return s.buffer.Full(len(s.bytes)+listBytes*len(s.lists)) || len(s.lists) == maxLists || len(s.bytes) >= maxHeldBytes
}

func (s *shortlists) find(key []byte, windows run) *shortlist {
	bucket := (xxhash.Sum64(key) + windows.path()>>51) % tableSize
	for ; s.table[bucket] != 0; bucket = (bucket + 1) % tableSize {
		if l := &s.lists[s.table[bucket]-1]; l.windows == windows && bytes.Equal(s.at(l.key), key) {
			s.last = int(s.table[bucket] - 1)
			return l
		}
	}
	var room []candidate
	if n := len(s.lists); n < cap(s.lists) {
		room = s.lists[:n+1][n].heap[:0]
	}
	s.lists = append(s.lists, shortlist{s.keep(key), windows, bucket, room})
	s.table[bucket] = uint16(len(s.lists))
	s.last = len(s.lists) - 1
	return &s.lists[s.last]
}

// outranked reports whether offer would drop a row. It knows that only of the bucket that was last offered one.
func (s *shortlists) outranked(key []byte, windows run, rank []byte) bool {
	if s.last >= len(s.lists) {
		return false
	}
	l := &s.lists[s.last]
	return l.windows == windows && len(l.heap) == s.n && bytes.Equal(s.at(l.key), key) && !better(rank, s.at(l.heap[0].rank))
}

// offer keeps a row if it is among its bucket's best. rank is where in the row that is.
func (s *shortlists) offer(key []byte, windows run, row []byte, rank extent) {
	l := s.find(key, windows)
	own := row[rank.from:rank.to]
	i := 0
	switch {
	case len(l.heap) < s.n:
		i = len(l.heap)
		l.heap = append(l.heap, candidate{})
		for ; i > 0 && better(s.at(l.heap[(i-1)/2].rank), own); i = (i - 1) / 2 {
			l.heap[i] = l.heap[(i-1)/2]
		}
	case better(own, s.at(l.heap[0].rank)):
		for child := 1; child < s.n; i, child = child, 2*child+1 {
			if child+1 < s.n && better(s.at(l.heap[child].rank), s.at(l.heap[child+1].rank)) {
				child++
			}
			if !better(own, s.at(l.heap[child].rank)) {
				break
			}
			l.heap[i] = l.heap[child]
		}
	default:
		return
	}
	kept := s.keep(row)
	l.heap[i] = candidate{kept, extent{kept.from + rank.from, kept.from + rank.to}}
}

// maxKeptRoom bounds the heap that a list leaves to the next batch's, since in time every list may have been a long one.
const maxKeptRoom = 64

func (s *shortlists) drain(shuffle step.Shuffle) {
	for i := range s.lists {
		l := &s.lists[i]
		for _, c := range l.heap {
			shuffle.Send(s.at(l.key), s.at(c.row))
		}
		s.table[l.bucket] = 0
		if cap(l.heap) > maxKeptRoom {
			l.heap = nil
		}
	}
	s.lists = s.lists[:0]
	s.bytes = s.bytes[:0]
	if s.buffer.Shrink() {
		s.lists = nil
		s.bytes = nil
	}
}
