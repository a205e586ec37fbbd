package statestore

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

const restoreMemory = 256 << 10 // which leaves a Restore its least

var restored = ID{Step: "step"}

func noPause() error { return nil }

// changelog is records in the order of their offsets.
type changelog [][2][]byte

// randomChangelog sets and deletes entries and timers. Many keys have the same first bytes, and some values are empty.
func randomChangelog(seed uint64, records, keys int) (log changelog) {
	random := rand.New(rand.NewPCG(seed, 0))
	for offset := range records {
		n := random.IntN(keys)
		key := fmt.Appendf([]byte{entryTag}, "%d", n)
		if n%3 == 0 {
			key = fmt.Appendf([]byte{timerTag}, "%012d", n)
		}
		var value []byte
		if random.IntN(4) > 0 {
			value = append([]byte{}, strings.Repeat(fmt.Sprint(offset), random.IntN(100))...)
		}
		log = append(log, [2][]byte{key, value})
	}
	return log
}

// replay applies the log from one offset up to another.
func (log changelog) replay(r *Restore, from, to int64) error {
	for _, change := range log[from:to] {
		if err := r.Apply(change[0], change[1]); err != nil {
			return err
		}
	}
	return nil
}

// check fails unless the shard holds exactly the log up to an offset.
func (log changelog) check(t *testing.T, s *Shard, offset int64) {
	t.Helper()
	want := map[string]string{}
	for _, change := range log[:offset] {
		delete(want, string(change[0]))
		if change[1] != nil {
			want[string(change[0])] = string(change[1])
		}
	}
	got := map[string]string{}
	for tag, table := range map[byte]*table{entryTag: &s.cache.entries, timerTag: &s.cache.timers} {
		s.cache.scan(table, []byte{tag}, []byte{tag}, func(key, value []byte) bool {
			got[string(key)] = string(value)
			return true
		})
	}
	must(t, s.Err())
	if !maps.Equal(got, want) {
		t.Fatalf("the shard has %d keys, and differs from the %d that the changelog has at offset %d", len(got), len(want), offset)
	}
}

// checkDisk fails unless a disk holds exactly the log up to the checkpoint that it has, which it returns.
func (log changelog) checkDisk(t *testing.T, disk vfs.FS) int64 {
	t.Helper()
	db, err := openOn(disk, "/state", restoreMemory, nil)
	must(t, err)
	defer db.Close()
	s, err := db.Shard(restored)
	must(t, err)
	defer s.Close()
	log.check(t, s, s.Flushed().Offset)
	names, err := disk.List("/state")
	if err != nil || strings.Contains(strings.Join(names, " "), stagedPrefix) {
		t.Errorf("a staged file is left among %v: %v", names, err)
	}
	return s.Flushed().Offset
}

func TestARestoreGivesTheChangelogsState(t *testing.T) {
	errStop := errors.New("stop")
	log := randomChangelog(1, 60_000, 20_000)
	db := open(t, "", restoreMemory)
	defer db.Close()
	db.tableBytes = 200 << 10
	r, err := db.Restore(restored)
	must(t, err)
	from := int64(0)
	// These are flushed as a batch, as the whole shard, as tables above it, and as a batch again.
	for _, to := range []int64{100, 40_000, 45_000, 45_100} {
		must(t, log.replay(r, from, to))
		if to == 40_000 {
			if err := r.Flush(Checkpoint{Offset: to}, func() error { return errStop }); !errors.Is(err, errStop) {
				t.Fatalf("a flush that was stopped returned %v", err)
			}
			to++
			must(t, log.replay(r, to-1, to))
		}
		must(t, r.Flush(Checkpoint{Offset: to}, noPause))
		if to == 40_001 {
			must(t, db.pebble.Flush())
			levels := db.pebble.Metrics().Levels
			if levels[0].Sublevels > 1 || levels[6].TablesCount < 5 {
				t.Errorf("the tables are not in the lowest level: %v", db.pebble.Metrics())
			}
		}
		s, err := db.Shard(restored)
		must(t, err)
		log.check(t, s, to)
		s.Close()
		from = to
	}
	must(t, log.replay(r, from, 50_000))
	s, err := r.Open()
	must(t, err)
	r.Close()
	log.check(t, s, 50_000)
	if s.Flushed().Offset != from {
		t.Errorf("the checkpoint is at %d, want %d", s.Flushed().Offset, from)
	}
	s.Close()
	if left := db.Metrics().CacheBytes; left != 0 {
		t.Errorf("%d bytes are still counted", left)
	}
}

func TestRestoresKeepToTheirMemory(t *testing.T) {
	db := open(t, "", 4<<20)
	defer db.Close()
	var restores []*Restore
	for shard := range int32(4) {
		r, err := db.Restore(ID{"step", shard})
		must(t, err)
		defer r.Close()
		restores = append(restores, r)
	}
	var most int64
	for i, change := range randomChangelog(2, 40_000, 40_000) {
		must(t, restores[i%len(restores)].Apply(change[0], change[1]))
		most = max(most, db.Metrics().CacheBytes)
	}
	if most > db.cache || most < db.cache/2 || !restores[0].OverBudget() {
		t.Errorf("the restores took up to %d of %d bytes", most, db.cache)
	}
}

// nearlyFullDisk has 80 MiB free.
type nearlyFullDisk struct{ vfs.FS }

func (nearlyFullDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: 80 << 20}, nil
}

func TestRunsLeaveRoomOnTheDiskForTheirMerge(t *testing.T) {
	db, err := openOn(nearlyFullDisk{vfs.Default}, t.TempDir(), 4<<20, nil)
	must(t, err)
	defer db.Close()
	var r *Restore
	for shard := range int32(2) {
		r, err = db.Restore(ID{"step", shard})
		must(t, err)
		defer r.Close()
	}
	value := make([]byte, 100<<10)
	for n := 0; !r.Full(); n++ {
		must(t, r.Apply([]byte{entryTag, byte(n)}, value))
	}
	if megabytes := r.runs.size >> 20; megabytes < 20 || megabytes > 21 {
		t.Errorf("one of two restores is full with %d MiB, want 20", megabytes)
	}
}

// flushOffsets are where the tests of faults flush: as the whole shard, as a batch, and as tables above both.
var flushOffsets = []int64{6000, 6020, 8000}

func restoreInSteps(disk vfs.FS, log changelog) (flushed int64, err error) {
	db, err := openOn(disk, "/state", restoreMemory, nil)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	db.tableBytes = 200 << 10
	r, err := db.Restore(restored)
	if err != nil {
		return 0, err
	}
	defer r.Close()
	for _, to := range flushOffsets {
		if err := log.replay(r, flushed, to); err != nil {
			return flushed, err
		}
		if err := r.Flush(Checkpoint{Offset: to}, noPause); err != nil {
			return flushed, err
		}
		flushed = to
	}
	return flushed, nil
}

// The power is cut before each sync, link and removal of a restore. Half of what was not synced survives, or none.
func TestAPowerCutInARestoreLeavesOneCheckpointsState(t *testing.T) {
	log := randomChangelog(3, 8000, 4000)
	files := vfs.NewCrashableMem()
	crashes := make(chan vfs.FS, 1000)
	disk := errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if slices.Contains([]errorfs.OpKind{errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpLink, errorfs.OpRemove}, op.Kind) {
			n := len(crashes)
			crashes <- files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: n % 2 * 50, RNG: rand.New(rand.NewPCG(uint64(n), 0))})
		}
		return nil
	}))
	_, err := restoreInSteps(disk, log)
	must(t, err)
	crashes <- files.CrashClone(vfs.CrashCloneCfg{})
	close(crashes)
	seen := map[int64]bool{}
	for crashed := range crashes {
		seen[log.checkDisk(t, crashed)] = true
	}
	if !seen[0] || !seen[flushOffsets[0]] || !seen[flushOffsets[2]] {
		t.Errorf("the crashes left only the checkpoints %v", seen)
	}
}

// The disk fills at each write in turn to a run or a table.
func TestAFullDiskInARestoreIsAnErrorAndLosesNothing(t *testing.T) {
	log := randomChangelog(4, 8000, 4000)
	for nth := 1; ; nth++ {
		files := vfs.NewMem()
		left := nth
		flushed, err := restoreInSteps(errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
			writes := []errorfs.OpKind{errorfs.OpCreate, errorfs.OpFileWrite, errorfs.OpFileWriteAt, errorfs.OpFileSync}
			if !strings.Contains(op.Path, stagedPrefix) || !slices.Contains(writes, op.Kind) {
				return nil
			}
			left--
			if left == 0 {
				return syscall.ENOSPC
			}
			return nil
		})), log)
		if left > 0 {
			must(t, err)
			return
		}
		wantFullDisk(t, fmt.Sprint("a restore whose write ", nth, " fails"), err)
		if at := log.checkDisk(t, files); at > flushed || at < min(flushed, flushOffsets[0]) {
			t.Fatalf("the checkpoint is at %d after a flush of %d", at, flushed)
		}
	}
}

func TestADamagedRunIsNotIngested(t *testing.T) {
	log := randomChangelog(5, 4000, 4000)
	db := open(t, "", restoreMemory)
	defer db.Close()
	for _, at := range []int64{0, 3, 7, 9, 100_000, 300_001} {
		r, err := db.Restore(restored)
		must(t, err)
		must(t, log.replay(r, 0, 4000))
		_, err = r.runs.file.WriteAt([]byte{0xfe}, at)
		must(t, err)
		if err := r.Flush(Checkpoint{Offset: 4000}, noPause); !errors.Is(err, ErrDamaged) {
			t.Errorf("damage at byte %d gave %v", at, err)
		}
		r.Close()
	}
	if ids, err := db.List(); err != nil || len(ids) > 0 {
		t.Errorf("the database has %v: %v", ids, err)
	}
}

func FuzzRuns(f *testing.F) {
	f.Add(appendRecord(appendRecord(nil, []byte("a"), []byte("1")), []byte("b"), nil), appendRecord(nil, []byte("a"), []byte{}))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		runs := runFile{file: vfs.NewMemFile(slices.Concat(first, second)), runs: []run{
			{0, int64(len(first)), crc32.Checksum(first, castagnoli)},
			{int64(len(first)), int64(len(second)), crc32.Checksum(second, castagnoli)},
		}}
		var last []byte
		err := runs.merge(0, func(key, _ []byte) error {
			if bytes.Compare(key, last) <= 0 {
				t.Errorf("%q follows %q", key, last)
			}
			last = bytes.Clone(key)
			return nil
		})
		if err != nil && !errors.Is(err, ErrDamaged) {
			t.Error(err)
		}
	})
}

// An earlier release had Pebble write columnar tables, and keep large values in blob files.
func TestBlobFilesAreReadAndCompactedAway(t *testing.T) {
	files := vfs.NewMem()
	options := pebbleOptions(restoreMemory)
	options.FS = files
	options.Experimental.EnableColumnarBlocks = nil
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{Enabled: true, MinimumSize: 100, MaxBlobReferenceDepth: 100}
	}
	earlier, err := pebble.Open("/state", options)
	must(t, err)
	log := randomChangelog(6, 4000, 4000)
	batch := earlier.NewBatch()
	disk := diskShard{prefix: restored.prefix()}
	for _, change := range log[:3000] {
		must(t, disk.stage(batch, change[0], change[1]))
	}
	must(t, errors.Join(batch.Commit(nil), earlier.Flush(), earlier.Close()))

	db, err := openOn(files, "/state", restoreMemory, nil)
	must(t, err)
	before := db.pebble.Metrics().BlobFiles.LiveCount
	r, err := db.Restore(restored)
	must(t, err)
	r.disk.measure()
	must(t, errors.Join(log.replay(r, 3000, 4000), r.Flush(Checkpoint{Offset: 4000}, noPause)))
	r.Close()
	must(t, db.pebble.Compact(t.Context(), restored.prefix(), restored.limit(), false))
	if after := db.pebble.Metrics().BlobFiles.LiveCount; before == 0 || after > 0 {
		t.Errorf("%d blob files have become %d", before, after)
	}
	must(t, db.Close())
	log.checkDisk(t, files)
}

// The damage is met by a read, or by the restore that writes the shard anew. Either way the caller is told to delete the copy.
func TestACorruptTableIsReportedAsDamage(t *testing.T) {
	log := randomChangelog(7, 20_000, 20_000)
	for name, use := range map[string]func(*DB) error{
		"scan": func(db *DB) error {
			s, err := db.Shard(restored)
			if err != nil {
				return err
			}
			defer s.Close()
			s.Scan(nil, nil, func(_, _ []byte) bool { return true })
			return s.Err()
		},
		"restore": func(db *DB) error {
			r, err := db.Restore(restored)
			if err != nil {
				return err
			}
			defer r.Close()
			return errors.Join(log.replay(r, 2000, 20_000), r.Flush(Checkpoint{Offset: 20_000}, noPause))
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			db := open(t, dir, restoreMemory)
			r, err := db.Restore(restored)
			must(t, err)
			must(t, errors.Join(log.replay(r, 0, 2000), r.Flush(Checkpoint{Offset: 2000}, noPause)))
			r.Close()
			must(t, db.Close())
			tables, err := filepath.Glob(filepath.Join(dir, "*.sst"))
			must(t, err)
			content, err := os.ReadFile(tables[0])
			must(t, err)
			content[len(content)/4]++
			must(t, os.WriteFile(tables[0], content, 0o600))
			db = open(t, dir, restoreMemory)
			defer db.Close()
			if err := use(db); !errors.Is(err, ErrDamaged) {
				t.Errorf("got %v, want damage", err)
			}
		})
	}
}
