package runtime

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/weirstream/weir/processor/internal/kafka/transaction"
	"github.com/weirstream/weir/processor/internal/kafka/wire"
)

// worker holds the buffers that a task needs only during its turn, so that memory follows cores and not tasks.
type worker struct {
	reader *wire.Reader
	writer *transaction.Writer
}

// pool has a worker for each core.
type pool struct{ workers []worker }

func (p *pool) use(producer *transaction.Producer, workers int) {
	p.workers = make([]worker, workers)
	for i := range p.workers {
		p.workers[i] = worker{wire.NewReader(), producer.NewWriter()}
	}
}

// each calls do for 0 to n-1, in parallel, and returns an error of any that failed. The caller is the first worker,
// so a single job costs no goroutine.
func (p *pool) each(n int, do func(w *worker, i int) error) error {
	var (
		next   atomic.Int64
		others sync.WaitGroup
	)
	failures := make([]error, min(n, len(p.workers)))
	work := func(w int) {
		for i := int(next.Add(1) - 1); i < n; i = int(next.Add(1) - 1) {
			failures[w] = do(&p.workers[w], i)
			if failures[w] != nil {
				return
			}
		}
	}
	for w := 1; w < len(failures); w++ {
		others.Go(func() { work(w) })
	}
	if len(failures) > 0 {
		work(0)
	}
	others.Wait()
	return cmp.Or(failures...)
}
