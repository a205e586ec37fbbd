package statestore

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// failingDisk fails one write: the nth to the files whose names contain a part. Later ones would succeed, so the test
// also shows that a disk which recovers gets no write that depends on the lost one.
type failingDisk struct {
	part string
	left atomic.Int64
}

func (d *failingDisk) inject(op errorfs.Op) error {
	switch op.Kind {
	case errorfs.OpCreate, errorfs.OpReuseForWrite, errorfs.OpRename, errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData:
		if strings.Contains(op.Path, d.part) && d.left.Add(-1) == 0 {
			return syscall.ENOSPC
		}
	}
	return nil
}

const (
	diskTestMemory = 2 << 20 // so little that flushes, compactions and write stalls come soon
	diskTestRounds = 2000
	keysPerRound   = 100
)

// roundEntries returns what a round writes: new keys, with small and large values. Every eighth
// round is large enough to be ingested.
func roundEntries(round int64) map[string][]byte {
	random := rand.NewChaCha8([32]byte{byte(round), byte(round >> 8)})
	entries := map[string][]byte{}
	keys := keysPerRound
	if round%8 == 0 {
		keys = leastIngest / 500
	}
	for i := range keys {
		value := make([]byte, 100+i%2*900)
		_, _ = random.Read(value)
		entries[fmt.Sprint(i, "/", round)] = value
	}
	return entries
}

// writeUntilError returns the last round that was synced, and the error that stopped it.
func writeUntilError(db *DB, id ID) (synced int64, err error) {
	shard, err := db.Shard(id)
	if err != nil {
		return 0, err
	}
	defer shard.Close()
	for round := int64(1); round <= diskTestRounds; round++ {
		for key, value := range roundEntries(round) {
			shard.Put([]byte(key), value)
		}
		shard.Changes(func(_, _ []byte) {})
		if err := shard.Flush(Checkpoint{Offset: round}); err != nil {
			return synced, err
		}
		if id.Shard != 0 { // Sync does not wait for another goroutine's call, so only one makes any
			continue
		}
		if err := db.Sync(); err != nil {
			return synced, err
		}
		synced = round
	}
	return synced, nil
}

func TestFailedWriteIsAnErrorAndLosesNothing(t *testing.T) {
	for part, failures := range map[string][]int64{
		"dbtmp":      {1, 2, 3},
		"marker":     {1, 2, 3, 5},
		"MANIFEST":   {1, 2, 3, 6, 7, 20, 41},
		".log":       {1, 2, 3, 4, 30, 31, 200},
		".sst":       {1, 2, 3, 4, 5, 20, 41, 80},
		stagedPrefix: {1, 2, 3, 7, 30},
	} {
		for _, nth := range failures {
			t.Run(fmt.Sprint(part, "/", nth), func(t *testing.T) {
				files := vfs.NewMem()
				disk := &failingDisk{part: part}
				disk.left.Store(nth)
				synced := writeUntilDiskFails(t, errorfs.Wrap(files, errorfs.InjectorFunc(disk.inject)))
				checkRecovery(t, files, synced)
			})
		}
	}
}

// A power cut loses what was not synced. An ingested table must not outlast the smaller flushes before it.
func TestAPowerCutLeavesWholeFlushesInOrder(t *testing.T) {
	files := vfs.NewCrashableMem()
	db, err := openOn(files, "/state", diskTestMemory, nil)
	must(t, err)
	defer db.Close()
	shard, err := db.Shard(ID{Step: "step"})
	must(t, err)
	defer shard.Close()
	for round := int64(1); round <= 18; round++ {
		for key, value := range roundEntries(round) {
			shard.Put([]byte(key), value)
		}
		shard.Changes(func(_, _ []byte) {})
		must(t, shard.Flush(Checkpoint{Offset: round}))
		checkRecovery(t, files.CrashClone(vfs.CrashCloneCfg{}), [2]int64{round / 8 * 8})
	}
}

func wantFullDisk(t *testing.T, what string, err error) {
	t.Helper()
	_, isWriteError := errors.AsType[*WriteError](err)
	if !isWriteError || !errors.Is(err, syscall.ENOSPC) || errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "/state") {
		t.Errorf("%s returned %v, want a WriteError with the directory and the cause", what, err)
	}
}

// writeUntilDiskFails writes two shards at once, and returns the last round that each is known to have on disk.
func writeUntilDiskFails(t *testing.T, disk vfs.FS) (synced [2]int64) {
	db, err := openOn(disk, "/state", diskTestMemory, nil)
	if err != nil {
		wantFullDisk(t, "Open", err)
		return synced
	}
	var writers sync.WaitGroup
	for i := range synced {
		writers.Go(func() {
			var err error
			synced[i], err = writeUntilError(db, ID{Step: "step", Shard: int32(i)})
			wantFullDisk(t, "writing", err)
		})
	}
	writers.Wait()
	wantFullDisk(t, "Sync", db.Sync())
	wantFullDisk(t, "Drop", db.Drop(ID{Step: "step"}))
	wantFullDisk(t, "Close", db.Close())
	return synced
}

// checkRecovery checks that each shard holds exactly the rounds up to its checkpoint, and at least those that were synced.
func checkRecovery(t *testing.T, disk vfs.FS, synced [2]int64) {
	db, err := openOn(disk, "/state", diskTestMemory, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := range synced {
		shard, err := db.Shard(ID{Step: "step", Shard: int32(i)})
		if err != nil {
			t.Fatal(err)
		}
		rounds := shard.Flushed().Offset
		if rounds < synced[i] {
			t.Errorf("shard %d is at round %d, but round %d was synced", i, rounds, synced[i])
		}
		found := map[string][]byte{}
		shard.Scan(nil, nil, func(key, value []byte) bool {
			found[string(key)] = bytes.Clone(value)
			return true
		})
		for round := range rounds {
			for key, value := range roundEntries(round + 1) {
				if !bytes.Equal(found[key], value) {
					t.Fatalf("shard %d has a wrong value under %s", i, key)
				}
				delete(found, key)
			}
		}
		if shard.Err() != nil || len(found) > 0 {
			t.Fatalf("shard %d has %d keys from after round %d: %v", i, len(found), rounds, shard.Err())
		}
		shard.Close()
	}
	names, err := disk.List("/state")
	if err != nil || strings.Contains(strings.Join(names, " "), stagedPrefix) {
		t.Errorf("a staged table is left among %v: %v", names, err)
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAFaultOfTheDiskIsBlamedOnIt(t *testing.T) {
	for cause, want := range map[error]bool{
		syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EFBIG: true, syscall.EIO: true, syscall.EROFS: true,
		syscall.EACCES: false, syscall.EMFILE: false, errors.New("a broken invariant"): false,
	} {
		err := &WriteError{dir: "/state", cause: fmt.Errorf("write: %w", cause)}
		if strings.Contains(err.Error(), "repair the disk") != want {
			t.Errorf("%v gives the wrong advice: %v", cause, err)
		}
	}
}

func TestPebblesFatalErrorIsReturned(t *testing.T) {
	db, err := Open("", 8<<20, nil)
	if err != nil {
		t.Fatal(err)
	}
	shard, err := db.Shard(ID{Step: "step"})
	if err != nil {
		t.Fatal(err)
	}
	stuck := db.write(func() error {
		pebbleLog{fs: db.fs}.Fatalf("bound violation: %s", "a user's key")
		<-t.Context().Done() // as a write does that waits for one which Pebble has given up
		return nil
	})
	err = shard.Err()
	if !errors.Is(stuck, err) {
		t.Errorf("the write returned %v, want %v", stuck, err)
	}
	if err == nil || !strings.Contains(err.Error(), "bound violation") || strings.Contains(err.Error(), "user's") {
		t.Errorf("got %v, want Pebble's message without the key", err)
	}
	shard.Close()
	if closeErr := db.Close(); !errors.Is(closeErr, err) {
		t.Errorf("Close returned %v, want %v", closeErr, err)
	}
}
