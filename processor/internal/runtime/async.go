package runtime

import "context"

// asyncCall runs in the background, and must not touch what the loop owns. Unless it fails, the loop then calls then.
type asyncCall func(context.Context) (then func() error, err error)

// asyncCalls connects the loop with what runs beside it.
type asyncCalls struct {
	edge       Edge
	background context.Context // ends when the instance closes
	quit       context.CancelFunc
	results    chan func() error
	wake       chan struct{} // there is input, or a replica has caught up
}

func newAsyncCalls(edge Edge) *asyncCalls {
	a := &asyncCalls{edge: edge, results: make(chan func() error), wake: make(chan struct{}, 1)}
	a.background, a.quit = context.WithCancel(context.Background())
	return a
}

// close cancels all calls, and waits for them.
func (a *asyncCalls) close() {
	a.quit()
	a.edge.Wait()
}

func (a *asyncCalls) wakeLoop() {
	select {
	case a.wake <- struct{}{}:
	default:
	}
}

// post hands the loop a result, unless ctx ends first.
func (a *asyncCalls) post(ctx context.Context, result func() error) {
	select {
	case a.results <- result:
	case <-ctx.Done():
	}
}

// takeResults calls a result and all that wait behind it, so that tasks which have loaded together start in one batch.
func (a *asyncCalls) takeResults(result func() error) error {
	for {
		if err := result(); err != nil {
			return err
		}
		select {
		case result = <-a.results:
		default:
			return nil
		}
	}
}
