package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
)

// trapTimeout is how long an instance may take to reach a point before the fault counts as missed.
const trapTimeout = 10 * time.Second

// The steps of a commit. Those after a request are reached only if the broker has accepted it.
var (
	afterProduce = proxy.Point{Key: kmsg.Produce, Answered: true, If: func(request kmsg.Request, response kmsg.Response) bool {
		topics := response.(*kmsg.ProduceResponse).Topics
		return request.(*kmsg.ProduceRequest).TransactionID != nil && len(topics) > 0 && topics[0].Partitions[0].ErrorCode == 0
	}}
	beforeOffsets = proxy.Point{Key: kmsg.TxnOffsetCommit, Written: true}
	afterOffsets  = proxy.Point{Key: kmsg.TxnOffsetCommit, Written: true, Answered: true, If: func(_ kmsg.Request, response kmsg.Response) bool {
		topics := response.(*kmsg.TxnOffsetCommitResponse).Topics
		return len(topics) > 0 && topics[0].Partitions[0].ErrorCode == 0
	}}
	beforeEnd = proxy.Point{Key: kmsg.EndTxn, Written: true}
	afterEnd  = proxy.Point{Key: kmsg.EndTxn, Written: true, Answered: true, If: func(_ kmsg.Request, response kmsg.Response) bool {
		return response.(*kmsg.EndTxnResponse).ErrorCode == 0
	}}
)

// The steps of a handoff.
var (
	// A JoinGroup without an id only asks for one.
	joinGroup = proxy.Point{Key: kmsg.JoinGroup, If: func(request kmsg.Request, _ kmsg.Response) bool {
		return request.(*kmsg.JoinGroupRequest).MemberID != ""
	}}
	syncGroup = proxy.Point{Key: kmsg.SyncGroup}
)

// takeOver is where the new owner of a task with state asks where the last one left it.
var takeOver = proxy.Point{Key: kmsg.OffsetFetch, If: func(request kmsg.Request, _ kmsg.Response) bool {
	r := request.(*kmsg.OffsetFetchRequest)
	return r.RequireStable && len(r.Groups) > 0 &&
		slices.ContainsFunc(r.Groups[0].Topics, func(t kmsg.OffsetFetchRequestGroupTopic) bool { return t.Topic != source })
}}

// changelogFetch is where an instance is about to receive records of one of these topics.
func changelogFetch(ids map[[16]byte]bool) proxy.Point {
	return proxy.Point{Key: kmsg.Fetch, Answered: true, If: func(_ kmsg.Request, response kmsg.Response) bool {
		return slices.ContainsFunc(response.(*kmsg.FetchResponse).Topics, func(t kmsg.FetchResponseTopic) bool {
			return ids[t.TopicID] && len(t.Partitions) > 0 && len(t.Partitions[0].RecordBatches) > 0
		})
	}}
}

// await returns once the trap holds a message, and otherwise takes it away.
func (r *run) await(in *instance, trap *proxy.Trap) error {
	ctx, cancel := context.WithTimeout(r.ctx, trapTimeout)
	defer cancel()
	if !trap.Wait(ctx) {
		trap.Pass()
		return fmt.Errorf("%w: %s did not get there in %v", errMissed, in.name, trapTimeout)
	}
	return nil
}

// catch picks a victim, and holds it at a point.
func (r *run) catch(point proxy.Point) (*instance, *proxy.Trap, error) {
	in, err := r.victim()
	if err != nil {
		return nil, nil, err
	}
	trap := in.proxy.Set(point)
	return in, trap, r.await(in, trap)
}
