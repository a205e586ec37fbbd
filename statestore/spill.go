package statestore

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// maxSpilled is the largest entry that is spilled. A larger one costs mostly its bytes, wherever it is read from.
	maxSpilled = 768
	// spillHeader is a checksum, and the lengths of the key and the value.
	spillHeader = 4 + 2 + 2
	// spillBuffer is the most that is gathered for one write.
	spillBuffer = 64 << 10
	// A file is replaced once it is as large as the shard, within these bounds.
	leastSpillFile, mostSpillFile = 4 << 20, 4 << 30
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// spill is a shard's second cache, on disk. It has evicted entries that were looked up by key, and so are likely to be
// again. Reading one takes a probe of an index in memory and one small read, which is a fifth of what Pebble takes.
//
// Every entry here is also in Pebble, so this cache may drop any entry, and it turns itself off after a failed write.
// An entry is either here or in memory, never in both, so what is here is never outdated.
//
// Entries are appended to the newer of two files. When that is full, the older is dropped whole. The files have no
// names, and so leave nothing behind after a crash.
type spill struct {
	db     *DB
	index  spillIndex
	files  [2]vfs.File
	newer  uint32
	size   int64  // of the newer file, without the buffer
	buffer []byte // entries that are yet to be written
	read   [spillHeader + maxSpilled]byte
	failed bool
}

// A place is a file's number, above an offset in units of align, plus one.
const fileBit = 31

// add takes an entry that is being evicted. finish must be called before the next take.
func (s *spill) add(key, value []byte, hash uint64) {
	if s.failed || len(key)+len(value) > maxSpilled {
		return
	}
	start := len(s.buffer)
	if !s.index.add(s.db, hash, s.newer<<fileBit|uint32((s.size+int64(start))/align+1)) {
		return
	}
	s.buffer = binary.LittleEndian.AppendUint16(append(s.buffer, 0, 0, 0, 0), uint16(len(key)))
	s.buffer = append(append(binary.LittleEndian.AppendUint16(s.buffer, uint16(len(value))), key...), value...)
	binary.LittleEndian.PutUint32(s.buffer[start:], crc32.Checksum(s.buffer[start+4:], castagnoli))
	s.buffer = append(s.buffer, make([]byte, -len(s.buffer)&(align-1))...)
	if len(s.buffer) >= spillBuffer {
		s.write()
	}
}

// finish ends an eviction, given the size of the shard on disk.
func (s *spill) finish(shardBytes int64) {
	s.write()
	s.buffer = nil
	if s.size < min(max(shardBytes, leastSpillFile), mostSpillFile) {
		return
	}
	s.newer ^= 1
	s.size = 0
	s.closeFile(s.newer)
	s.index.removeIf(func(place uint32) bool { return place>>fileBit == s.newer })
}

func (s *spill) write() {
	if len(s.buffer) == 0 {
		return
	}
	var err error
	if s.files[s.newer] == nil {
		s.files[s.newer], err = s.db.createUnnamed()
	}
	if err == nil {
		_, err = s.files[s.newer].WriteAt(s.buffer, s.size)
	}
	s.size += int64(len(s.buffer))
	s.buffer = s.buffer[:0]
	if err != nil { // a full disk is for Pebble to report, which needs the room more
		s.close()
		s.failed = true
	}
}

// createUnnamed returns a file that is freed when it is closed.
func (db *DB) createUnnamed() (vfs.File, error) {
	path := db.fs.PathJoin(db.dir, fmt.Sprint(stagedPrefix, db.staged.Add(1)))
	file, err := db.fs.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return file, db.fs.FS.Remove(path)
}

// take removes a key, and returns its value or nil. The value is valid until the spill is next used.
func (s *spill) take(key []byte, hash uint64) []byte {
	place := s.index.remove(hash)
	if place == 0 {
		return nil
	}
	room := s.read[:]
	// The read ends early at the end of the file, and the checksum tells of any other failure.
	n, _ := s.files[place>>fileBit].ReadAt(room, int64(place&^(1<<fileBit)-1)*align)
	if n < spillHeader {
		return nil
	}
	keyEnd := spillHeader + int(binary.LittleEndian.Uint16(room[4:]))
	end := keyEnd + int(binary.LittleEndian.Uint16(room[6:]))
	if end > n || crc32.Checksum(room[4:end], castagnoli) != binary.LittleEndian.Uint32(room) || !bytes.Equal(room[spillHeader:keyEnd], key) {
		return nil
	}
	return room[keyEnd:end]
}

func (s *spill) close() {
	s.closeFile(0)
	s.closeFile(1)
	s.index.free(s.db)
	s.buffer = nil
}

func (s *spill) closeFile(n uint32) {
	if s.files[n] != nil {
		_ = s.files[n].Close() // nothing in it is needed
		s.files[n] = nil
	}
}
