package processor

import (
	"context"

	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/admin"
	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/processor/internal/registry"
	"github.com/weirstream/weir/topology"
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
	return admin.CheckSchemas(ctx, client, graph.Sealed(*plan).Open())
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
		lines, err = admin.CheckDeployment(ctx, c, g, schemas, config.logger())
		return err
	})
	return lines, err
}
