package record

import "hash/maphash"

var fingerprintSeed = maphash.MakeSeed()

// Fingerprint returns a hash of m's key, value and headers, by which the same process recognises m when it is written again.
func (m *Message) Fingerprint() uint64 {
	var hash maphash.Hash
	hash.SetSeed(fingerprintSeed)
	add := func(part []byte) {
		maphash.WriteComparable(&hash, len(part))
		maphash.WriteComparable(&hash, part == nil)
		_, _ = hash.Write(part) // it never fails
	}
	add(m.Key)
	add(m.Value)
	for _, header := range m.Headers {
		add(Bytes(header.Name))
		add(header.Value)
	}
	return hash.Sum64()
}
