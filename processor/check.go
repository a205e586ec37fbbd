package processor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/avro"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/processor/internal/topics"
	"github.com/weirstream/weir/topology"
)

const (
	checkTimeout = 15 * time.Second
	// checkedVersions is how many versions of a subject are looked at. Of earlier ones anything may be true.
	checkedVersions = 32
)

// CheckSchemas checks a plan against what config.Registry holds under TOPIC-value, for each Avro source that names no
// schema file. What is wrong by every version is returned as a topology.Diagnostics. What is wrong by the latest, but
// may be right for older records, is among the warnings. It registers nothing.
func CheckSchemas(ctx context.Context, plan *topology.Plan, config Config) (warnings []string, err error) {
	if err := config.Registry.check(config.AllowPlaintextCredentials); err != nil {
		return nil, err
	}
	client, err := registry.New(config.Registry.address(), config.Registry.httpClient(), config.logger())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	g, histories, longest := graph.Sealed(*plan).Open(), map[string][]*avro.Schema{}, 0
	for _, s := range g.Sources {
		if s.Format != format.Avro || s.Avro != (format.AvroIn{}) {
			continue
		}
		history, err := client.History(ctx, s.Topic+"-value", checkedVersions)
		switch {
		case err != nil:
			return nil, fmt.Errorf("checking the source %s: %w", s.Name, err)
		case len(history) == 0:
			warnings = append(warnings, fmt.Sprintf("the registry has no subject %s-value, so the fields of %s are not checked", s.Topic, s.Name))
		default:
			histories[s.Name], longest = history, max(longest, len(history))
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
func wrongBy(g *graph.Graph, histories map[string][]*avro.Schema, age int) topology.Diagnostics {
	written := map[string]*avro.Schema{}
	for source, history := range histories {
		written[source] = history[min(age, len(history)-1)]
	}
	wrong, _ := errors.AsType[topology.Diagnostics](g.Recheck(written))
	return wrong
}

// CheckDeployment says what running a plan on the cluster that config names would keep, add and lose, in lines for a
// person to read, and changes nothing. Where Run would refuse the plan now, it returns those reasons with the lines.
func CheckDeployment(ctx context.Context, plan *topology.Plan, config Config) (lines []string, err error) {
	if err := graph.Sealed(*plan).Open().NeedsSecrets(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	g := graph.Sealed(*plan).Open()
	schemas, err := config.openRegistry(g)
	if err != nil {
		return nil, err
	}
	if schemas != nil {
		defer schemas.Close()
	}
	err = config.visit(ctx, func(c *cluster.Cluster) (err error) {
		_, err = checkSample(ctx, sampler{cluster: c, graph: g, registry: schemas, log: config.logger()})
		if errors.Is(err, kerr.TopicAuthorizationFailed) { // whoever checks a deployment need not be allowed to see its records
			config.logger().Warn("the file is not checked against a sample, as weir run will do", "error", err)
		} else if err != nil {
			return err
		}
		if lines, err = topics.Review(ctx, c, g); err != nil {
			return err
		}
		if err := checkChangelogs(ctx, c, g); err != nil {
			lines = nil // they say that state is kept
			return err
		}
		return nil
	})
	return lines, err
}
