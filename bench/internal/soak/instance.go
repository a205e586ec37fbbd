package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/harness"
)

type instance struct {
	*harness.Process
	address, stateDir string
}

// metrics returns the value of each series, by its name and labels.
func (in instance) metrics(ctx context.Context) (map[string]float64, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+in.address+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	values := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		series, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			values[series] = value
		}
	}
	return values, err
}

// addTo adds the instance's part to a sample.
func (in instance) addTo(ctx context.Context, s *sample) error {
	metrics, err := in.metrics(ctx)
	if err != nil {
		return err
	}
	for i, g := range gauges {
		value, ok := metrics[g.metric]
		if !ok && g.metric != "" {
			return fmt.Errorf("the instance at %s has no metric %s", in.address, g.metric)
		}
		s[i] += value
	}
	return filepath.WalkDir(in.stateDir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			s[stateDirs] += float64(info.Size())
		} else if !errors.Is(err, fs.ErrNotExist) { // Pebble deletes files all the time
			return err
		}
		return nil
	})
}
