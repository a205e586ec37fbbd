package autoscale

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/weirstream/weir/internal/harness"
)

// fleet is a StatefulSet in small: the last instance to start is the first to stop.
type fleet struct {
	weir      harness.Weir
	processes []*harness.Process // all that were started
	running   []member
}

type member struct {
	*harness.Process
	address string
}

func (f *fleet) resize(n int) error {
	for len(f.running) < n {
		address, err := harness.FreeAddress()
		if err != nil {
			return err
		}
		weir := f.weir
		weir.Dir = filepath.Join(workDir, strconv.Itoa(len(f.processes)))
		p, err := weir.Start("--http", address)
		if err != nil {
			return err
		}
		f.processes = append(f.processes, p)
		f.running = append(f.running, member{p, address})
	}
	for ; len(f.running) > n; f.running = f.running[:len(f.running)-1] {
		if err := f.running[len(f.running)-1].Signal(syscall.SIGTERM); err != nil {
			return err
		}
	}
	return nil
}

func (f *fleet) kill() {
	for _, p := range f.processes {
		p.Kill()
	}
}

// ask returns the answer of each instance that has one.
func (f *fleet) ask(ctx context.Context) (answers []int) {
	for _, m := range f.running {
		var scale struct {
			Desired int `json:"desired_instances"`
		}
		if m.get(ctx, "/v1/scale", &scale) == nil {
			answers = append(answers, scale.Desired)
		}
	}
	return answers
}

// idle counts the instances that run no task of the source, which is where the work is.
func (f *fleet) idle(ctx context.Context) (n int, err error) {
	for _, m := range f.running {
		var status struct {
			Tasks []struct{ Segment, Role string }
		}
		if err := m.get(ctx, "/v1/status", &status); err != nil {
			return 0, fmt.Errorf("%w\n%s", err, m.Tail())
		}
		n++
		for _, t := range status.Tasks {
			if t.Segment == "calls" && t.Role == "running" {
				n--
				break
			}
		}
	}
	return n, nil
}

func (m member) get(ctx context.Context, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+m.address+path, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s of %s answers %s", path, m.address, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(into)
}
