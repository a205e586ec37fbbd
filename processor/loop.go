package processor

import (
	"context"
	"errors"
	"time"

	"github.com/weirstream/weir/processor/internal/kafka/transaction"
)

const (
	// tickInterval is how often the loop looks at the clock while nothing else happens.
	tickInterval = 100 * time.Millisecond
	// producerTimeout is how long the loop waits for a producer before it sees to other things.
	producerTimeout = 5 * time.Second
)

// loop works, commits and waits, in turn, until the run is finished or the instance has left.
func (in *instance) loop(ctx context.Context) error {
	tick, alarm := time.NewTicker(tickInterval), time.NewTimer(0)
	defer tick.Stop()
	stop, overdue := ctx.Done(), (<-chan time.Time)(nil)
	for !in.finished && (overdue == nil || in.handingOver()) {
		worked, err := in.work()
		if err = in.recover(err); err != nil {
			return err
		}
		switch {
		case worked:
			alarm.Reset(0)
		case in.batch.open():
			alarm.Reset(time.Until(in.batchEnd()))
		}
		select {
		case <-alarm.C:
		case <-in.wake:
		case <-tick.C:
			err = in.keepHouse()
		case result := <-in.results:
			err = in.takeResults(result)
		case change := <-in.member.Changes():
			err = in.apply(change)
		case <-stop:
			stop, overdue = nil, time.After(in.ShutdownTimeout)
			in.startLeaving()
		case <-overdue:
			if in.draining && in.seeksEnd() {
				in.Logger.Warn("stopping before the shuffles are drained; their rows wait for the next start")
			} else {
				in.Logger.Warn("stopping before others are ready to take over; they will restore the rest", "tasks", len(in.running))
			}
			return in.recover(in.commit())
		}
		if err = in.recover(err); err != nil {
			return err
		}
	}
	return in.recover(in.commit())
}

// takeResults calls a result and all that wait behind it, so that tasks which have loaded together start in one batch.
func (in *instance) takeResults(result func() error) error {
	for {
		if err := result(); err != nil {
			return err
		}
		select {
		case result = <-in.results:
		default:
			return nil
		}
	}
}

// work gives each task that has something to do a turn, and commits if it is time.
func (in *instance) work() (worked bool, err error) {
	in.answerQueries()
	if !in.admitted() {
		return false, nil // until admitted, the transactional id may be a running instance's
	}
	if !in.tenured() {
		if in.producer != nil {
			in.rollBack()
		}
		return false, nil // nothing could be committed; the next grant says what to load
	}
	if in.producer == nil && time.Now().Before(in.redo.until) {
		return false, nil
	}
	if in.producer == nil {
		return false, in.newProducer()
	}
	in.askForHandoff()
	if worked, err = in.round(); err != nil {
		return false, err
	}
	if in.batch.open() && (!time.Now().Before(in.batchEnd()) || !worked && in.inputExhausted()) {
		if err = in.commit(); err == nil {
			in.answerQueries()
			err = in.keepHouse()
		}
	}
	return worked, err
}

func (in *instance) newProducer() (err error) {
	ctx, cancel := context.WithTimeout(in.background, producerTimeout)
	defer cancel()
	in.producer, err = transaction.NewProducer(ctx, in.cluster, in.transactionalID(in.dir.Instance), in.outputs, in.outputMemory())
	if err == nil {
		in.producer.ExpectInterval(in.batching().Max)
		in.room = outputRoom{room: in.producer.Room}
		in.pool.use(in.producer)
		in.nudge()
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}

// recover goes back to the last commit after a transaction has failed. It returns any other error as it is.
func (in *instance) recover(err error) error {
	failure, ok := errors.AsType[*transaction.Failure](err)
	if refusal, refused := errors.AsType[*transaction.RefusedError](err); refused {
		if err := in.adaptTo(refusal); err != nil {
			return err
		}
	} else if !ok || failure.Lasting() {
		return explainDeleted(in.graph, err)
	}
	in.redo.failed(time.Now())
	in.observed.totals.FailedTransactions++
	in.Logger.Warn("a transaction failed; going on from the last commit", "error", err)
	in.rollBack()
	for _, h := range in.holdings {
		if h.role == owner && !h.busy() {
			in.load(h)
		}
	}
	return nil
}

// rollBack stops every running task, and forgets all that is not on disk: the caches mix committed and uncommitted.
func (in *instance) rollBack() {
	if in.producer != nil {
		in.producer.Close()
		in.producer = nil
	}
	in.batch = batch{}
	for len(in.running) > 0 {
		h := in.running[0].holding
		in.halt(h)
		h.replica.Close()
	}
	in.nudge()
}
