package scale

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weirstream/weir/internal/harness"
)

// leastMemory is the least --memory that weir promises to stay within.
const leastMemory = 128 << 20

// byteSize is the value of a flag that takes a size, such as 128MiB.
type byteSize uint64

func (b *byteSize) Type() string { return "size" }

func (b *byteSize) String() string { return fmt.Sprint(uint64(*b)) }

func (b *byteSize) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	*b = byteSize(bytes)
	return err
}

// weirMemory is the --memory of weir's instances.
func (t *trial) weirMemory() int64 {
	return cmp.Or(int64(t.memory), max(int64(t.workload.keys)*int64(t.workload.payload)/10, leastMemory))
}

// peak is the greatest RSS of one instance.
type peak struct {
	Instance string `json:"instance"`
	Bytes    int64  `json:"bytes"`
}

// watchRSS follows a process to its end, so that the peak covers its last handoff and flush. The exit status has a peak
// too, but Linux counts the parent's memory in that.
func watchRSS(p *harness.Process) <-chan int64 {
	result := make(chan int64, 1)
	go func() {
		var last int64
		for {
			bytes, err := p.PeakRSS()
			if err != nil {
				result <- last
				return
			}
			last = bytes
			time.Sleep(10 * time.Millisecond)
		}
	}()
	return result
}

// checkMemory fails if an instance of weir has outgrown its --memory, or could not be measured.
func (r result) checkMemory() (err error) {
	for _, p := range r.PeakRSS {
		if r.Memory > 0 && (p.Bytes > r.Memory || p.Bytes == 0) {
			err = errors.Join(err, fmt.Errorf("%s, %s: the peak RSS of the instance %q is %s MB, with a --memory of %s MB",
				r.Engine, r.State, p.Instance, megabytes(p.Bytes), megabytes(r.Memory)))
		}
	}
	return err
}

func (rep report) writeMemory(w io.Writer) {
	fmt.Fprintln(w, "\nstate\tengine\tinstance\tpeak RSS, MB\t--memory, MB\tpeak / --memory")
	for _, r := range rep.Trials {
		for _, p := range r.PeakRSS {
			ratio := "-"
			if r.Memory > 0 {
				ratio = fmt.Sprintf("%.2fx", float64(p.Bytes)/float64(r.Memory))
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", r.State, r.Engine, p.Instance, megabytes(p.Bytes), megabytes(r.Memory), ratio)
		}
	}
}
