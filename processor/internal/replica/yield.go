package replica

import (
	"context"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// mostRest is how many times as long as it has worked a standby rests, beside tasks that keep every core busy.
const mostRest = 3

// turn is a stretch of a restore's work, in which it holds one of the readers that restores share.
type turn struct {
	reader *wire.Reader // nil between turns
	began  time.Time
}

// beginTurn waits for a reader.
func (re *restore) beginTurn(ctx context.Context) error {
	for {
		select {
		case reader := <-re.readers:
			re.turn = turn{reader, time.Now()}
			return nil
		case <-re.tick.C:
			re.noteWait()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (re *restore) endTurn() {
	if re.turn.reader != nil {
		re.readers <- re.turn.reader
		re.turn = turn{}
	}
}

// yield lets running tasks, and then other restores, go ahead of one that has more to do. A standby keeps its reader while
// it rests, so that all standbys together take less of the cores and the disk.
func (re *restore) yield(ctx context.Context) error {
	if re.following() {
		held, lacking := re.behind()
		if rest := restAfter(time.Since(re.turn.began), re.manager.Busy(), held-re.from, held+lacking-re.firstEnd); rest > 0 {
			select {
			case <-time.After(rest):
			case <-ctx.Done():
			}
		}
	}
	re.endTurn()
	re.noteWait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return re.beginTurn(ctx)
}

// restAfter returns how long a standby rests after some work, given the offsets that it has applied and those that its
// changelogs have gained meanwhile. It rests only while it is twice as fast as they grow, so it catches up if it can at all.
func restAfter(work time.Duration, busy float64, applied, gained int64) time.Duration {
	if applied < 2*gained {
		return 0
	}
	return min(time.Duration(float64(work)*mostRest*busy), flushInterval/4)
}

// noteWait keeps a wait for a reader or for the disk from counting as an interruption of a first pass. A large restore
// could otherwise start again for ever.
func (re *restore) noteWait() {
	for _, s := range re.stores {
		s.pass.Read(false, time.Now())
	}
}
