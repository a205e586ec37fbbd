package statestore

import "hash/crc32"

// Logged sums up the changelog records that Changes has handed over.
type Logged struct {
	Records int64
	// LastChecksum is the Checksum of the last of them, and LastDeleted says that it is a deletion.
	LastChecksum uint32
	LastDeleted  bool
}

// TakeLogged returns what Changes has handed over since the last call.
func (s *Shard) TakeLogged() Logged {
	logged := s.logged
	s.logged = Logged{}
	return logged
}

// Checksum returns the CRC-32 of a changelog record's key followed by its value.
func Checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, value)
}
