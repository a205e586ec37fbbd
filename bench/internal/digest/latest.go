package digest

import "github.com/cespare/xxhash/v2"

// Latest follows a stream of updates, in which a row replaces the one before it with the same key. It keeps two words
// for each key. The zero value is empty.
type Latest struct {
	rows map[uint64]uint64
	sum  uint64
}

// PutJSON takes an update, as AddJSON takes a row, or nil for a tombstone. Keys only tell rows apart, and are no part
// of the digest.
func (l *Latest) PutJSON(key, object []byte) error {
	hash := xxhash.Sum64(key)
	if object == nil {
		l.sum -= l.rows[hash]
		delete(l.rows, hash)
		return nil
	}
	var row Digest
	if err := row.AddJSON(object); err != nil {
		return err
	}
	if l.rows == nil {
		l.rows = map[uint64]uint64{}
	}
	l.sum += row.sum - l.rows[hash]
	l.rows[hash] = row.sum
	return nil
}

// Digest is that of the last row of each key.
func (l *Latest) Digest() Digest { return Digest{Rows: len(l.rows), sum: l.sum} }
