package statestore

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/cockroachdb/pebble/v2"
)

// laterTags is the first byte of the first key that is not of this version.
const laterTags = 0x20

// errLater is not damage, which would have the database deleted: the weir that wrote it can still use it.
var errLater = errors.New("it was written by a later weir; upgrade, or delete it to have it restored from the changelogs")

// openFailure tells a later Pebble's files, for which it has no error value, from other causes.
func openFailure(err error) error {
	if strings.Contains(err.Error(), "unknown format major version") {
		return fmt.Errorf("%w: %w", err, errLater)
	}
	return fmt.Errorf("%w: %w", ErrDamaged, withoutKeys(err))
}

// checkVersion refuses a shard with keys of a later version, which would otherwise pass for an empty one. It moves the iterator.
func (db *DB) checkVersion(it *pebble.Iterator, id ID) error {
	if it.SeekGE(append(id.prefix(), laterTags)) && bytes.HasPrefix(it.Key(), id.prefix()) {
		return fmt.Errorf("using the state in %s: %w", db.dir, errLater)
	}
	return nil
}
