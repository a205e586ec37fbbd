package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// An injection returns what it did. It leaves at least two instances running, and need not wait for their recovery.
type injection func(*run) (string, error)

// errMissed says that a fault did not take effect. It is then tried again, and not counted.
var errMissed = errors.New("no effect")

type kind struct {
	name   string
	inject injection
	broker bool // is killed, and a JVM takes long to start
	slow   bool // it waits out a timeout, so --short leaves it out
	large  bool // it needs more state than the job of tables has
}

var allKinds = []kind{
	{name: "kill", inject: killAtRandom},
	{name: "kill-after-produce", inject: killAt(afterProduce)},
	{name: "kill-before-offsets", inject: killAt(beforeOffsets)},
	{name: "kill-after-offsets", inject: killAt(afterOffsets)},
	{name: "kill-before-end", inject: killAt(beforeEnd)},
	{name: "kill-after-end", inject: killAt(afterEnd)},
	{name: "kill-in-warm-up", inject: killInWarmUp},
	{name: "kill-in-ingest", inject: killInIngest, large: true},
	{name: "kill-at-join-group", inject: killInRound(joinGroup)},
	{name: "kill-at-sync-group", inject: killInRound(syncGroup)},
	{name: "kill-at-offset-fetch", inject: killNewOwner},
	{name: "sigterm", inject: restartInOrder},
	{name: "join", inject: join},
	{name: "depart", inject: depart},
	{name: "pause", inject: pauseAtRandom},
	{name: "pause-before-offsets", inject: pauseAt(beforeOffsets)},
	{name: "pause-before-end", inject: pauseAt(beforeEnd)},
	{name: "lose-state", inject: loseState},
	{name: "damage-sstable", inject: damage("*.sst")},
	{name: "damage-wal", inject: damage("*.log")},
	{name: "damage-manifest", inject: damage("MANIFEST-*")},
	{name: "full-disk", inject: fillDisk},
	{name: "cut", inject: cut},
	{name: "delay", inject: delay},
	{name: "end-answer-lost", inject: loseEndAnswer},
	{name: "end-answer-error", inject: falsifyEndAnswer},
	{name: "reshard-marker", inject: killSending("marker")},
	{name: "reshard-stand", inject: killSending("stand")},
	{name: "reshard-piece", inject: killSending("piece")},
	{name: "reshard-ack", inject: killSending("ack")},
	{name: "reshard-changes", inject: killSending("changes")},
	{name: "reshard-handover", inject: killWriting(`"scanned":true,"emptied":true`, "last piece")},
	{name: "reshard-delete", inject: killWriting(`"deleting":{`, "first deletions")},
	{name: "reshard-command", inject: killCommand(true)},
	{name: "reshard-unrecorded", inject: killCommand(false), slow: true},
	{name: "broker-kill", inject: killBroker, broker: true},
}

func names(kinds []kind) string {
	var all []string
	for _, k := range kinds {
		all = append(all, k.name)
	}
	return strings.Join(all, ", ")
}

func selectKinds(only string) (kinds []kind, err error) {
	if only == "" {
		return allKinds, nil
	}
	for name := range strings.SplitSeq(only, ",") {
		at := slices.IndexFunc(allKinds, func(k kind) bool { return k.name == name })
		if at < 0 {
			return nil, fmt.Errorf("--only: %q is not a kind of fault; they are %s", name, names(allKinds))
		}
		kinds = append(kinds, allKinds[at])
	}
	return kinds, nil
}

// schedule deals n faults from shuffled decks of the kinds. A broker dies in the first deck and every third after it.
func schedule(seed uint64, kinds []kind, n int) (chosen []kind) {
	random := rand.New(rand.NewPCG(seed, 2))
	for deck := 0; len(chosen) < n; deck++ {
		for _, i := range random.Perm(len(kinds)) {
			if !kinds[i].broker || deck%3 == 0 {
				chosen = append(chosen, kinds[i])
			}
		}
	}
	return chosen[:n]
}
