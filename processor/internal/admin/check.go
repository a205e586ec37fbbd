package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/sampling"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/topology"
)

const (
	checkTimeout = 15 * time.Second
	// checkedVersions is how many versions of a subject are looked at. Of earlier ones anything may be true.
	checkedVersions = 32
)

// CheckSchemas checks a graph against the schemas that the registry holds for its sources.
func CheckSchemas(ctx context.Context, client *registry.Client, g *graph.Graph) (warnings []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	histories := map[string][]format.Schema{}
	longest := 0
	for _, s := range g.Sources {
		if !s.Values.Framed() || s.Values.Reader != nil {
			continue
		}
		history, err := client.History(ctx, s.Topic+"-value", checkedVersions)
		switch {
		case err != nil:
			return nil, fmt.Errorf("checking the source %s: %w", s.Name, err)
		case len(history) == 0:
			warnings = append(warnings, fmt.Sprintf("the registry has no subject %s-value, so the fields of %s are not checked", s.Topic, s.Name))
		default:
			histories[s.Name] = history
			longest = max(longest, len(history))
		}
	}
	latest := wrongBy(g, histories, 0)
	always := slices.Clone(latest)
	for age := 1; age < longest && len(always) > 0; age++ {
		wrong := wrongBy(g, histories, age)
		always = slices.DeleteFunc(always, func(d topology.Diagnostic) bool {
			return !slices.ContainsFunc(wrong, func(w topology.Diagnostic) bool { return w.Line == d.Line && w.Column == d.Column })
		})
	}
	if len(always) > 0 {
		return nil, always
	}
	for _, d := range latest {
		warnings = append(warnings, d.String()+" (by the latest version, but not by all)")
	}
	return warnings, nil
}

// wrongBy returns the file's errors if each source has the version that is age before its latest, or else its first.
func wrongBy(g *graph.Graph, histories map[string][]format.Schema, age int) topology.Diagnostics {
	written := map[string]format.Schema{}
	for source, history := range histories {
		written[source] = history[min(age, len(history)-1)]
	}
	wrong, _ := errors.AsType[topology.Diagnostics](g.Recheck(written))
	return wrong
}

// CheckDeployment says what running a graph would keep, add and lose. schemas may be nil.
func CheckDeployment(ctx context.Context, c *cluster.Cluster, g *graph.Graph, schemas *registry.Client, log *slog.Logger) ([]string, error) {
	_, err := sampling.Check(ctx, c, g, schemas, log)
	if errors.Is(err, kerr.TopicAuthorizationFailed) { // whoever checks a deployment need not be allowed to see its records
		log.Warn("the file is not checked against a sample, as weir run will do", "error", err)
	} else if err != nil {
		return nil, err
	}
	lines, err := topics.Review(ctx, c, g)
	if err != nil {
		return lines, err
	}
	if err := checkChangelogs(ctx, c, g); err != nil {
		return nil, err // without the lines, which say that state is kept
	}
	return lines, nil
}
