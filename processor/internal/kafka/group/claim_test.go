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

func samples(t testing.TB) (c Claim, g Grant, claim, grant []byte) {
	segments := []Segment{{"in", "topic", 4, false, 0}, {"counts", "job.counts.shuffle", 2, true, 0}}
	run := &Run{ID: math.MaxUint64, Close: true, Ends: map[string][]int64{"topic": {0, math.MaxInt64}}}
	owned, copied := []rebalance.Task{{Segment: "in", Partition: 3}}, []rebalance.Task{{Segment: "counts", Partition: 1}}
	c = Claim{Version: version, Round: 2, Seated: true, Started: 9, Plan: "plan", Segments: segments, Run: run, Member: rebalance.Member{
		Instance: "x", Leaving: true, Owns: owned, Copies: []rebalance.Copy{{Task: copied[0], Bytes: 5, Lacks: 1, Ready: true}},
	}}
	g = Grant{Version: version, Segments: segments, Run: run, Instances: []string{"x"}, Staying: 1,
		Assignment: rebalance.Assignment{Run: owned, Warm: copied, Again: true}}
	claim, err := c.encode()
	if err != nil {
		t.Fatal(err)
	}
	if grant, err = g.encode(); err != nil {
		t.Fatal(err)
	}
	return c, g, claim, grant
}

func TestClaimsAndGrantsReadBack(t *testing.T) {
	wantClaim, wantGrant, claim, grant := samples(t)
	c, err := ReadClaim(claim)
	if c.Packed = nil; err != nil || !reflect.DeepEqual(c, wantClaim) {
		t.Errorf("the claim reads as %+v: %v", c, err)
	}
	g, err := ReadGrant(grant)
	if g.Packed = nil; err != nil || !reflect.DeepEqual(g, wantGrant) {
		t.Errorf("the grant reads as %+v: %v", g, err)
	}
	var shown kmsg.ConsumerMemberAssignment
	if err := shown.ReadFrom(grant); err != nil || shown.Topics[0].Topic != "topic" || !slices.Equal(shown.Topics[0].Partitions, []int32{3}) {
		t.Errorf("Kafka's tools would show %+v: %v", shown.Topics, err)
	}
}

func TestOtherVersions(t *testing.T) {
	_, _, claim, grant := samples(t)
	edit := func(message []byte, from, to string) []byte {
		return bytes.Replace(message, []byte(from), []byte(to), 1)
	}
	if _, err := ReadGrant(edit(grant, `"version":1`, `"version":2`)); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer grant gives %v", err)
	}
	answers, err := new(Member).answer([]kmsg.JoinGroupResponseMember{
		{MemberID: "has an unknown field", ProtocolMetadata: edit(claim, `"round"`, `"novel"`)},
		{MemberID: "newer", ProtocolMetadata: edit(claim, `"version":1`, `"version":2`)},
	})
	if err != nil || len(answers) != 2 {
		t.Fatalf("%d answers: %v", len(answers), err)
	}
	for _, answer := range answers {
		g, err := ReadGrant(answer.MemberAssignment)
		if newer := answer.MemberID == "newer"; err != nil || newer != strings.Contains(g.Refusal, "version 2") || newer == (g.Refusal == "") {
			t.Errorf("the member that is %q is granted %+v: %v", answer.MemberID, g, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	_, _, claim, grant := samples(f)
	f.Add(claim)
	f.Add(grant)
	f.Fuzz(func(t *testing.T, message []byte) {
		if c, err := ReadClaim(message); err == nil {
			encoded, _ := c.encode()
			if again, err := ReadClaim(encoded); err != nil || !reflect.DeepEqual(again.Member, c.Member) || !slices.Equal(again.Segments, c.Segments) {
				t.Fatalf("%+v became %+v: %v", c, again, err)
			}
		}
		if g, err := ReadGrant(message); err == nil {
			encoded, _ := g.encode()
			if again, err := ReadGrant(encoded); err != nil || !reflect.DeepEqual(again.Assignment, g.Assignment) {
				t.Fatalf("%+v became %+v: %v", g, again, err)
			}
		}
	})
}
