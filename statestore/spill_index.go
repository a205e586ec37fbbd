package statestore

// bucketSlots fill two cache lines.
const bucketSlots = 16

// spillIndex finds the place of a spilled entry by half of its key's hash. Two keys that share that half share a slot,
// and the later takes it. All indexes together get at most a quarter of the caches' memory, at about ten bytes a key.
type spillIndex struct {
	// A slot is zero, or the half of a hash above a place.
	slots []uint64
	count int
}

func (x *spillIndex) bucket(tag uint64) []uint64 {
	n := tag * uint64(len(x.slots)/bucketSlots) >> 32
	return x.slots[n*bucketSlots:][:bucketSlots]
}

// add reports whether there was room.
func (x *spillIndex) add(db *DB, hash uint64, place uint32) bool {
	if x.count >= len(x.slots)/4*3 {
		x.grow(db)
	}
	x.remove(hash)
	return x.put(hash>>32<<32 | uint64(place))
}

func (x *spillIndex) put(slot uint64) bool {
	if len(x.slots) == 0 {
		return false
	}
	bucket := x.bucket(slot >> 32)
	for i := range bucket {
		if bucket[i] == 0 {
			bucket[i] = slot
			x.count++
			return true
		}
	}
	return false
}

func (x *spillIndex) grow(db *DB) {
	more := max(len(x.slots)/4/bucketSlots, 64) * bucketSlots
	if db.indexed.Load()+8*int64(more) > db.size()/4 {
		return
	}
	db.indexed.Add(8 * int64(more))
	old := x.slots
	*x = spillIndex{slots: make([]uint64, len(old)+more)}
	for _, slot := range old {
		if slot != 0 {
			x.put(slot)
		}
	}
}

// remove returns the place that a hash had, or zero.
func (x *spillIndex) remove(hash uint64) (place uint32) {
	if x.count == 0 {
		return 0
	}
	bucket := x.bucket(hash >> 32)
	for i, slot := range bucket {
		if slot != 0 && slot>>32 == hash>>32 {
			bucket[i] = 0
			x.count--
			return uint32(slot)
		}
	}
	return 0
}

func (x *spillIndex) removeIf(goes func(place uint32) bool) {
	for i, slot := range x.slots {
		if slot != 0 && goes(uint32(slot)) {
			x.slots[i] = 0
			x.count--
		}
	}
}

func (x *spillIndex) free(db *DB) {
	db.indexed.Add(-8 * int64(len(x.slots)))
	*x = spillIndex{}
}
