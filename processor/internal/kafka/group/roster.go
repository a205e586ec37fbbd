package group

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/rebalance"
)

// Stopped is the state of a group with no member.
const Stopped = "stopped"

// Roster is a group as seen from outside.
type Roster struct {
	State   string // "running", "stopped" or "rebalancing"
	Entries []RosterEntry
}

// RosterEntry is an admitted member, with its last subscription and assignment.
type RosterEntry struct {
	Host   string
	Member rebalance.Member
	Tasks  rebalance.Assignment
	File   File
	// Stalled says that the group runs none of the member's sources.
	Stalled bool
}

// ReadRoster describes a group. The coordinator shows subscriptions and assignments only between rounds, so it waits a little
// for one to end.
func ReadRoster(ctx context.Context, c *cluster.Cluster, name string) (Roster, error) {
	for tries := range 12 {
		described, err := describe(ctx, c, name)
		switch {
		case err != nil:
			return Roster{}, err
		case len(described.Members) == 0:
			return Roster{State: Stopped}, nil
		case described.State == "Stable":
			return readEntries(described)
		}
		cluster.Pause(ctx, tries)
	}
	return Roster{State: "rebalancing"}, nil
}

// Empty reports whether a group has no member.
func Empty(ctx context.Context, c *cluster.Cluster, name string) (bool, error) {
	described, err := describe(ctx, c, name)
	return err == nil && len(described.Members) == 0, err
}

func describe(ctx context.Context, c *cluster.Cluster, name string) (described kmsg.DescribeGroupsResponseGroup, err error) {
	coordinator := c.Coordinator(c.Client, cluster.OfGroup, name)
	err = coordinator.Retry(ctx, "describing the group "+name, func() error {
		request := kmsg.NewPtrDescribeGroupsRequest()
		request.Groups = []string{name}
		response, err := request.RequestWith(ctx, coordinator)
		if err != nil || len(response.Groups) == 0 || response.Groups[0].ErrorCode == kerr.GroupIDNotFound.Code {
			return cluster.OnGroup(err, "Describe", name)
		}
		described = response.Groups[0]
		return cluster.OnGroup(kerr.ErrorForCode(described.ErrorCode), "Describe", name)
	})
	return described, err
}

func readEntries(described kmsg.DescribeGroupsResponseGroup) (Roster, error) {
	roster := Roster{State: "running"}
	for _, member := range described.Members {
		subscription, err := ReadSubscription(member.ProtocolMetadata)
		var assignment Assignment
		if err == nil {
			assignment, err = ReadAssignment(member.MemberAssignment)
		}
		if err != nil {
			return roster, fmt.Errorf("the group %s has a member that is not this version of weir: %w", described.Group, err)
		}
		if assignment.Refusal == "" {
			roster.Entries = append(roster.Entries, RosterEntry{
				Host: strings.TrimPrefix(member.ClientHost, "/"), Member: subscription.Member, Tasks: assignment.Tasks,
				File: subscription.File, Stalled: subscription.File.Stalled(assignment.Segments),
			})
		}
	}
	return roster, nil
}
