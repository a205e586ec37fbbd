package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
)

// usualSize is how many instances run after a handoff that was staged for a fault.
const usualSize = 3

// stageHandoff starts a newcomer, and returns once the target, which may be the same, is held at a point.
func stageHandoff(r *run, newcomer, target *instance, point proxy.Point) (*proxy.Trap, error) {
	trap := target.proxy.Set(point)
	if err := r.start(newcomer); err != nil {
		return nil, err
	}
	return trap, r.await(target, trap)
}

func killInWarmUp(r *run) (string, error) {
	changelogs := map[[16]byte]bool{}
	err := r.until("the list of changelogs", func(ctx context.Context) (bool, error) {
		topics, _ := r.cluster.Admin.ListTopics(ctx) // asked again if it fails
		for _, t := range topics {
			if strings.Contains(t.Topic, "changelog") {
				changelogs[t.ID] = true
			}
		}
		return len(changelogs) > 0, nil
	})
	if err != nil {
		return "", err
	}
	// Two instances share two shards evenly, so only the second is certain to be given a task with state.
	for len(r.running()) > 2 {
		if err := r.terminate(pick(r, r.running())); err != nil {
			return "", err
		}
	}
	in, err := r.spare(2)
	if err != nil {
		return "", err
	}
	if err := in.wipe(); err != nil {
		return "", err
	}
	trap, err := stageHandoff(r, in, in, changelogFetch(changelogs))
	if err != nil {
		return "", err
	}
	defer trap.Pass()
	if err := r.awaitAdmission(in); err != nil {
		return "", err
	}
	warming, err := in.warming(r.ctx)
	if err != nil {
		return "", err
	}
	if warming == 0 {
		return "", fmt.Errorf("%w: %s had no task to warm", errMissed, in.name)
	}
	return killHeld(r, in, trap, fmt.Sprintf("%s killed while warming %d tasks", in.name, warming))
}

// killInRound kills either side of a handoff, on either side of a request of the group's protocol.
func killInRound(point proxy.Point) injection {
	return func(r *run) (string, error) {
		newcomer, err := r.spare(usualSize)
		if err != nil {
			return "", err
		}
		target, role := newcomer, "newcomer"
		if r.random.IntN(2) == 0 {
			if target, err = r.victim(); err != nil {
				return "", err
			}
			role = "owner"
		}
		at, side := eitherSide(r, point)
		trap, err := stageHandoff(r, newcomer, target, at)
		if err != nil {
			return "", err
		}
		return killHeld(r, target, trap, fmt.Sprintf("the %s %s killed %s", role, target.name, side))
	}
}

func killNewOwner(r *run) (string, error) {
	in, err := r.spare(usualSize)
	if err != nil {
		return "", err
	}
	at, side := eitherSide(r, takeOver)
	trap, err := stageHandoff(r, in, in, at)
	if err != nil {
		return "", err
	}
	return killHeld(r, in, trap, in.name+" killed "+side)
}

func eitherSide(r *run, point proxy.Point) (proxy.Point, string) {
	if point.Answered = r.random.IntN(2) == 0; point.Answered {
		return point, "before the answer"
	}
	return point, "before the request"
}
