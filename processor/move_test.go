package processor_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor"
)

// Steps to put before counts. It shares the shuffle of seen, unless rekey comes between.
const (
	seenStep  = "\n  - {id: seen, dedupe: {by: k, within: 1ms}}"
	rekeyStep = "\n  - set: {k: lower(k)}"
)

// mover sends one record for each of its keys in each round, all in the first window.
type mover struct {
	*job
	file   string
	rounds int64
}

const moverKeys = 30

func newMover(t *testing.T, file string) *mover { return &mover{job: newJob(t, 1, file), file: file} }

func (m *mover) round(before string) {
	m.Helper()
	m.edit(swap(m.file, "steps:", "steps:"+before))
	m.rounds++
	for key := range moverKeys {
		m.send(0, at(fmt.Sprint("k", key), m.rounds))
	}
	m.drain()
}

func (m *mover) reshardTo(shards int) {
	m.Helper()
	in := m.start()
	m.await("the reshard", func() bool {
		_, err := m.reshard(shards)
		if err != nil && !strings.Contains(err.Error(), "no instance") {
			m.Fatal(err)
		}
		return err == nil
	})
	in.stop()
}

// wantAllCounted closes the window by a later record, so that watermarks must get through.
func (m *mover) wantAllCounted() {
	m.Helper()
	m.send(0, at("last", 10))
	m.drain()
	var want []string
	for key := range moverKeys {
		want = append(want, fmt.Sprintf("k%d@0=%d", key, m.rounds))
	}
	m.wantResults(want...)
	m.wantLetters()
}

func TestAStepAddedAheadAndRemovedLeavesWindowsOpen(t *testing.T) {
	m := newMover(t, counting("idle_after: never", windows))
	m.round("")
	m.round(seenStep)
	m.wantTopics("in", "out", "meta", letters, changelog, "seen.changelog", "seen.shuffle")
	m.must(m.reset("seen"))
	m.moveElsewhere()
	m.round("")
	m.wantTopics("in", "out", "meta", letters, changelog, "counts.2.shuffle")
	m.wantAllCounted()
	if err := m.reset("nobody"); !errors.Is(err, processor.ErrUnknownStep) {
		t.Errorf("resetting an unknown step gave %v", err)
	}
	m.must(m.reset(""))
	m.wantTopics("in", "out", letters)
}

// The step after counts hears first from one shuffle's shards and then from the other's.
func TestStepsMoveBetweenShufflesAcrossReshards(t *testing.T) {
	after := "  - set: {k: lower(k)}\n  - {id: sums, aggregate: {by: k, " + windows + ", fields: {n: sum(n)}}}\nsinks:"
	m := newMover(t, swap(counting("idle_after: never", windows), "sinks:", after))
	m.round(seenStep + rekeyStep)
	m.reshardTo(4)
	m.round(seenStep)
	m.reshardTo(3)
	m.round(seenStep + rekeyStep)
	m.reshardTo(2)
	m.moveElsewhere()
	m.round(seenStep)
	m.round(seenStep + rekeyStep)
	m.reshardTo(4)
	m.wantAllCounted()
}

// A task may not commit at all while a step is away, and the offset that it has for the step would cut a restore short.
func TestAStepThatComesBackHasAnotherPlaceInOffsetMetadata(t *testing.T) {
	m := newMover(t, counting("idle_after: never", windows))
	wantChangelogs := func(want ...string) {
		t.Helper()
		offsets, err := m.admin.FetchOffsets(m.Context(), m.name)
		m.must(err)
		committed, _ := offsets.Lookup(m.topic("seen.shuffle"), 0)
		var mark struct{ Changelogs map[string]int64 }
		m.must(json.Unmarshal([]byte(committed.Metadata), &mark))
		if got := slices.Sorted(maps.Keys(mark.Changelogs)); !slices.Equal(got, want) {
			t.Errorf("the offset metadata has offsets of %q, want %q", got, want)
		}
	}
	m.round(seenStep)
	wantChangelogs("counts", "seen")
	m.round(seenStep + rekeyStep)
	m.moveElsewhere()
	m.round(seenStep)
	wantChangelogs("counts/2", "seen")
	m.wantAllCounted()
}

func TestAShuffleIsNotGivenUpWhileRowsWait(t *testing.T) {
	j, fake := newFakeJob(t, 1, totals)
	j.drain()
	var ends atomic.Int32
	j.onOffset(fake, 1, func() { ends.CompareAndSwap(0, 1) })
	fake.ControlKey(kmsg.EndTxn.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if ends.CompareAndSwap(1, 2) || ends.Load() != 2 {
			return nil, nil, false
		}
		refusal := request.ResponseKind().(*kmsg.EndTxnResponse)
		refusal.ErrorCode = kerr.TransactionalIDAuthorizationFailed.Code
		return refusal, nil, true
	})
	j.send(0, at("a", 1))
	j.start().wantFailure("not authorized")
	ends.Store(3)
	shared := swap(totals, "steps:", "steps:"+seenStep)
	j.edit(shared)
	j.start().wantFailure("records still wait", "share another's")
	j.edit(totals)
	j.drain()
	j.edit(shared)
	j.send(0, at("a", 2))
	j.drain()
	j.wantResults("a=2")
}

func TestStoredKeysGoByAnEditedTTL(t *testing.T) {
	j := newJob(t, 1, totals)
	run := func(option string, events ...string) {
		j.edit(counting("", option))
		j.send(0, events...)
		j.drain()
	}
	var events, gone []string
	for key := range moverKeys {
		events, gone = append(events, at(fmt.Sprint("k", key), 1)), append(gone, fmt.Sprintf("k%d=gone", key))
	}
	run("", append(events, at("a", 15))...)
	run("ttl: 10s", at("b", 20))
	j.wantResults(slices.Concat(gone, []string{"a=1", "b=1"})...)
	run("", at("c", 40)) // past the timers of a and b
	j.wantResults(slices.Concat(gone, []string{"a=1", "b=1", "c=1"})...)
	run("ttl: 1h", at("d", 50))
	j.wantResults(slices.Concat(gone, []string{"a=1", "b=1", "c=1", "d=1"})...)
	run("ttl: 10s", at("e", 55))
	j.wantResults(slices.Concat(gone, []string{"a=gone", "b=gone", "c=gone", "d=1", "e=1"})...)
}
