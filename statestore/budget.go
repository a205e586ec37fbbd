package statestore

// regrowth is the part of the spare memory that the caches take at each call of Fit. They give memory back at once.
const regrowth = 64

// size is the memory that caches, their indexes and sort buffers have together.
func (db *DB) size() int64 { return db.cache - db.withheld.Load() }

func (db *DB) used() int64 { return db.cached.Load() + db.indexed.Load() + db.sorting.Load() }

// Fit tells the database how much more memory the process can spare, or if negative how much it needs back. The caches
// then keep to what they use plus that, but to no more than Open gave them and no less than a quarter of it.
// It is for one goroutine, which calls it each time that it has measured the process.
func (db *DB) Fit(spare int64) {
	size := db.size()
	fitting := db.used() + spare
	size = min(fitting, size+(fitting-size)/regrowth)
	db.withheld.Store(db.cache - min(max(size, db.cache/4), db.cache))
}

// Unused returns the memory that the caches may have, and do not use.
func (db *DB) Unused() int64 { return max(db.size()-db.used(), 0) }
