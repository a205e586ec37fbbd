package group

import (
	"bytes"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/rebalance"
)

func samples(t testing.TB) (c Subscription, g Assignment, subscription, assignment []byte) {
	segments := []Segment{{"in", "topic", 4, false, 0}, {"counts", "job.counts.shuffle", 2, true, 0}}
	run := &Run{ID: math.MaxUint64, Close: true, Ends: map[string][]int64{"topic": {0, math.MaxInt64}}}
	owned := []rebalance.Task{{Segment: "in", Partition: 3}}
	copied := []rebalance.Task{{Segment: "counts", Partition: 1}}
	c = Subscription{Version: version, Round: 2, Admitted: true, Started: 9, Plan: "plan", Segments: segments, Run: run, Member: rebalance.Member{
		Instance: "x", Leaving: true, Owns: owned, Copies: []rebalance.Copy{{Task: copied[0], Bytes: 5, Lacks: 1, Ready: true}},
	}}
	g = Assignment{Version: version, Segments: segments, Run: run, Instances: []string{"x"}, Staying: 1,
		Tasks: rebalance.Assignment{Run: owned, Warm: copied, Again: true}}
	subscription, err := c.encode()
	if err != nil {
		t.Fatal(err)
	}
	assignment, err = g.encode()
	if err != nil {
		t.Fatal(err)
	}
	return c, g, subscription, assignment
}

func TestSubscriptionsAndAssignmentsReadBack(t *testing.T) {
	wantClaim, wantGrant, subscription, assignment := samples(t)
	c, err := ReadSubscription(subscription)
	c.Packed = nil
	if err != nil || !reflect.DeepEqual(c, wantClaim) {
		t.Errorf("the claim reads as %+v: %v", c, err)
	}
	g, err := ReadAssignment(assignment)
	g.Packed = nil
	if err != nil || !reflect.DeepEqual(g, wantGrant) {
		t.Errorf("the grant reads as %+v: %v", g, err)
	}
	var shown kmsg.ConsumerMemberAssignment
	if err := shown.ReadFrom(assignment); err != nil || shown.Topics[0].Topic != "topic" || !slices.Equal(shown.Topics[0].Partitions, []int32{3}) {
		t.Errorf("Kafka's tools would show %+v: %v", shown.Topics, err)
	}
}

func TestOtherVersions(t *testing.T) {
	_, _, subscription, assignment := samples(t)
	edit := func(message []byte, from, to string) []byte {
		return bytes.Replace(message, []byte(from), []byte(to), 1)
	}
	if _, err := ReadAssignment(edit(assignment, `"version":1`, `"version":2`)); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer grant gives %v", err)
	}
	answers, err := new(Member).answer([]kmsg.JoinGroupResponseMember{
		{MemberID: "has an unknown field", ProtocolMetadata: edit(subscription, `"round"`, `"novel"`)},
		{MemberID: "newer", ProtocolMetadata: edit(subscription, `"version":1`, `"version":2`)},
	})
	if err != nil || len(answers) != 2 {
		t.Fatalf("%d answers: %v", len(answers), err)
	}
	for _, answer := range answers {
		g, err := ReadAssignment(answer.MemberAssignment)
		if newer := answer.MemberID == "newer"; err != nil || newer != strings.Contains(g.Refusal, "version 2") || newer == (g.Refusal == "") {
			t.Errorf("the member that is %q is granted %+v: %v", answer.MemberID, g, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	_, _, subscription, assignment := samples(f)
	f.Add(subscription)
	f.Add(assignment)
	f.Fuzz(func(t *testing.T, message []byte) {
		if c, err := ReadSubscription(message); err == nil {
			encoded, _ := c.encode()
			if again, err := ReadSubscription(encoded); err != nil || !reflect.DeepEqual(again.Member, c.Member) || !slices.Equal(again.Segments, c.Segments) {
				t.Fatalf("%+v became %+v: %v", c, again, err)
			}
		}
		if g, err := ReadAssignment(message); err == nil {
			encoded, _ := g.encode()
			if again, err := ReadAssignment(encoded); err != nil || !reflect.DeepEqual(again.Tasks, g.Tasks) {
				t.Fatalf("%+v became %+v: %v", g, again, err)
			}
		}
	})
}
