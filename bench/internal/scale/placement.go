package scale

import (
	"context"
	"fmt"
	"slices"
)

// A placement has the group member that runs each shard, or "" for none.
type placement [shards]string

// balanced reports whether so many instances run all shards between them, with counts that differ by at most one.
func (p placement) balanced(instances int) bool {
	counts := map[string]int{}
	for _, member := range p {
		counts[member]++
	}
	for _, count := range counts {
		if count < shards/instances || count > (shards+instances-1)/instances {
			return false
		}
	}
	return len(counts) == instances && !slices.Contains(p[:], "")
}

// describe asks the coordinator. It shows assignments only between rounds, and during one there are no members here.
// Every instance that scales has one member.
func (t *trial) describe(ctx context.Context) (p placement, members []string, _ error) {
	groups, err := t.Cluster.Admin.DescribeGroups(ctx, t.group)
	if err == nil {
		err = groups.Error()
	}
	if err != nil {
		return p, nil, fmt.Errorf("describing the group %s: %w", t.group, err)
	}
	if groups[t.group].State != "Stable" {
		return p, nil, nil
	}
	for _, member := range groups[t.group].Members {
		members = append(members, member.MemberID)
		assigned, ok := member.Assigned.AsConsumer()
		if !ok {
			return p, nil, fmt.Errorf("the member %s has no consumer's assignment", member.MemberID)
		}
		for _, topic := range assigned.Topics {
			if topic.Topic == t.group+t.engine.shuffle {
				for _, shard := range topic.Partitions {
					p[shard] = member.MemberID
				}
			}
		}
	}
	return p, members, nil
}
