package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func cut(r *run) (string, error) {
	in, err := r.victim()
	if err != nil {
		return "", err
	}
	closed := in.proxy.Cut()
	lasted := r.sleep(0, groupTimeout*3/2)
	if in.proxy.Heal(); closed == 0 {
		return "", fmt.Errorf("%w: %s had no connection", errMissed, in.name)
	}
	return fmt.Sprintf("%s lost %d connections for %v", in.name, closed, lasted), nil
}

func delay(r *run) (string, error) {
	in, err := r.victim()
	if err != nil {
		return "", err
	}
	by := r.between(20*time.Millisecond, groupTimeout/2)
	in.proxy.Delay(by)
	lasted := r.sleep(groupTimeout/2, groupTimeout*3/2)
	delayed := in.proxy.Heal()
	if delayed == 0 {
		return "", fmt.Errorf("%w: %s was silent", errMissed, in.name)
	}
	return fmt.Sprintf("%s had %d messages delayed by %v, over %v", in.name, delayed, by, lasted), nil
}

func loseEndAnswer(r *run) (string, error) {
	in, trap, err := r.catch(afterEnd)
	if err != nil {
		return "", err
	}
	trap.Drop()
	return in.name + " committed, and lost the connection", nil
}

func falsifyEndAnswer(r *run) (string, error) {
	in, trap, err := r.catch(afterEnd)
	if err != nil {
		return "", err
	}
	defer trap.Pass()
	lie := pick(r, []*kerr.Error{
		kerr.RequestTimedOut, kerr.NotCoordinator, kerr.UnknownServerError, kerr.InvalidTxnState, kerr.InvalidProducerEpoch, kerr.ProducerFenced,
	})
	answer := trap.Response().(*kmsg.EndTxnResponse)
	answer.ErrorCode, answer.ProducerID, answer.ProducerEpoch = lie.Code, -1, -1
	return in.name + " committed, and was told " + lie.Message, nil
}

// killBroker has the group work on two brokers. The third comes back during the faults that follow.
func killBroker(r *run) (string, error) {
	if err := awaitBrokers(r); err != nil {
		return "", err
	}
	node := 1 + r.random.IntN(r.nodes)
	if err := r.cluster.KillNode(node); err != nil {
		return "", err
	}
	if err := r.awaitProgress(); err != nil {
		return "", fmt.Errorf("with broker %d down: %w", node, err)
	}
	r.restarts.Go(func() error { return r.cluster.StartNode(node) })
	return fmt.Sprintf("broker %d killed, back after the failover", node), nil
}

// awaitBrokers returns once every replica is in sync, so that the cluster can lose a broker and no data.
func awaitBrokers(r *run) error {
	if err := r.restarts.Wait(); err != nil {
		return err
	}
	return r.until("every replica to be in sync", func(ctx context.Context) (bool, error) {
		topics, err := r.cluster.Admin.ListTopicsWithInternal(ctx)
		whole := err == nil
		for _, t := range topics {
			for _, p := range t.Partitions {
				whole = whole && len(p.ISR) == len(p.Replicas)
			}
		}
		return whole, nil
	})
}
