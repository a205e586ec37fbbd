// Package progress draws progress bars on a terminal, below the log. Of this module it imports only live.
package progress

import (
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// pollInterval is also how long work takes before it has a bar, so that a short run shows none.
const pollInterval = 250 * time.Millisecond

// Bar is how far one piece of work has come. Where Total is zero, only its name and note are shown.
type Bar struct {
	Name, Note  string
	Done, Total int64
}

// Display is a writer for whole lines, which appear above its bars. Where it is not a terminal, there are no bars.
type Display struct {
	out      io.Writer
	terminal bool

	mu    sync.Mutex
	frame *mpb.Progress // nil while there is no bar, so that lines are then written at once
	drawn map[string]*drawn
}

type drawn struct {
	*mpb.Bar
	note atomic.Value // a string; the library reads it on a goroutine of its own
}

// New returns the Display of standard error.
func New(out io.Writer) *Display {
	file, ok := out.(*os.File)
	return &Display{out: out, terminal: ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb", drawn: map[string]*drawn{}}
}

func (d *Display) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.frame != nil {
		if n, err := d.frame.Write(line); err == nil {
			return n, nil
		}
	}
	return d.out.Write(line)
}

// While calls work, and meanwhile shows whatever bars returns. They are gone from the screen when it returns.
func (d *Display) While(bars func() []Bar, work func() error) error {
	if !d.terminal {
		return work()
	}
	var polling sync.WaitGroup
	tick := time.NewTicker(pollInterval)
	done := make(chan struct{})
	polling.Go(func() {
		for {
			select {
			case <-tick.C:
				d.draw(bars())
			case <-done:
				d.draw(nil)
				return
			}
		}
	})
	defer polling.Wait()
	defer close(done)
	defer tick.Stop()
	return work()
}

func (d *Display) draw(bars []Bar) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for name, old := range d.drawn {
		if !slices.ContainsFunc(bars, func(b Bar) bool { return b.Name == name }) {
			old.Abort(true)
			delete(d.drawn, name)
		}
	}
	for _, b := range bars {
		if d.drawn[b.Name] == nil && !d.add(b) {
			continue
		}
		bar := d.drawn[b.Name]
		bar.note.Store(b.Note)
		bar.SetTotal(b.Total, false)
		bar.SetCurrent(b.Done)
	}
	if len(d.drawn) == 0 && d.frame != nil {
		d.frame.Wait()
		d.frame = nil
	}
}

// add fails once the library has given up on the terminal, which is no reason to stop the work.
func (d *Display) add(b Bar) (ok bool) {
	if d.frame == nil {
		d.frame = mpb.New(mpb.WithOutput(d.out), mpb.WithWidth(40))
	}
	style := mpb.BarFillerBuilder(mpb.BarStyle())
	bar := &drawn{}
	bar.note.Store(b.Note)
	if b.Total == 0 {
		style = mpb.NopStyle()
	}
	note := decor.Any(func(decor.Statistics) string { return bar.note.Load().(string) })
	var err error
	// With no total to begin with, the bar does not end by itself when it is full.
	bar.Bar, err = d.frame.Add(0, style.Build(), mpb.PrependDecorators(decor.Name(b.Name)), mpb.AppendDecorators(note))
	if err == nil {
		d.drawn[b.Name] = bar
	}
	return err == nil
}
