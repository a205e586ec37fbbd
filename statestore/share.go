package statestore

// minShare keeps batches from shrinking to nothing where thousands of shards are open.
const minShare = 32 << 10

// weighEvery is how many reads of the whole database a shard's hits are counted over.
const weighEvery = 32 << 10

// claim is a shard's claim on the database's memory. Half of that is shared equally, since every shard needs room to gather
// its writes. The other half goes by the hits that a byte of each cache has had. So a small table that every record
// looks into stays in memory beside a large one whose keys seldom come again.
type claim struct {
	hits, reads int64 // since it last told the database
	since       int64 // the database's reads when hits was last zero
	weight      int64
}

// room is the memory that the caches have together.
func (db *DB) room() int64 { return max(db.size()-db.indexed.Load()-db.sorting.Load(), db.cache/8) }

// sortShare is the memory for one Restore. All together get a quarter of the budget, or more while the caches leave them that
// and as much room to grow as they take.
func (db *DB) sortShare() int64 {
	all := max(db.size()/4, db.size()-2*(db.cached.Load()+db.indexed.Load()))
	return min(max(all/max(db.restores.Load(), 1), minShare), mostSortBytes)
}

// nextShare is the memory that each shard could count on if all that are being restored were open.
func (db *DB) nextShare() int64 { return db.size() / max(db.shards.Load()+db.restores.Load(), 1) }

// share is the memory that the shard can count on, and limit adds what the others leave unused.
func (c *cache) share() int64 {
	share := c.db.room() / c.db.shards.Load()
	if all := c.db.weights.Load(); all > 0 {
		share = share/2 + int64(float64(c.db.room()/2)*float64(c.claim.weight)/float64(all))
	}
	return max(share, minShare)
}

func (c *cache) limit() int64 { return max(c.share(), c.db.room()-c.db.cached.Load()+c.bytes()) }

// weigh brings the claim up to date. A cache that has never evicted anything needs no more than it has.
func (c *cache) weigh() {
	now := c.db.reads.Add(c.claim.reads)
	c.claim.reads = 0
	elapsed := now - c.claim.since
	if elapsed < weighEvery {
		return
	}
	var density float64
	if !c.entries.complete || !c.timers.complete {
		const scale = 1 << 50
		density = scale * float64(c.claim.hits) / float64(elapsed) / float64(max(c.bytes(), minShare))
	}
	c.setWeight((c.claim.weight + int64(density)) / 2)
	c.claim.hits = 0
	c.claim.since = now
}

func (c *cache) setWeight(weight int64) {
	c.db.weights.Add(weight - c.claim.weight)
	c.claim.weight = weight
}
