package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/integration/chaos/internal/proxy"
	"github.com/weirstream/weir/internal/harness"
)

// The shard counts that reshards go between. The least is the topology's own.
const leastShards, mostShards = 2, 4

// resharding is the last reshard. No fault waits for its end but one that needs a new one, so it overlaps with others.
type resharding struct {
	from, to int
	command  *harness.Process // nil once it has succeeded
}

func (s resharding) String() string { return fmt.Sprintf("the reshard from %d to %d", s.from, s.to) }

// working returns how many shards are certain to have input.
func (s resharding) working() int32 {
	if s.command == nil {
		return int32(s.to)
	}
	return int32(min(s.from, s.to))
}

// chooseShards moves on to a further reshard, which has yet to be asked for.
func chooseShards(r *run) {
	from, counts := r.reshard.to, mostShards-leastShards+1
	r.reshard = resharding{from: from, to: leastShards + (from-leastShards+1+r.random.IntN(counts-1))%counts}
}

func askReshard(r *run, brokers string) (err error) {
	cmd := exec.Command(r.weir, "reshard", r.topology, "--brokers", brokers, "--shards", fmt.Sprint(r.reshard.to))
	cmd.Env = append(os.Environ(), "RUN="+name)
	if r.reshard.command, err = harness.Start(cmd, r.dir); err == nil {
		r.processes = append(r.processes, r.reshard.command)
	}
	return err
}

// reshardOver takes note of the command's end, and fails unless that was a success.
func reshardOver(ctx context.Context, r *run) (bool, error) {
	p := r.reshard.command
	if p == nil {
		return true, nil
	}
	glance, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	status, running := p.Wait(glance)
	if running != nil {
		return false, nil //nolint:nilerr // it only says that the glance is over
	}
	if status != 0 {
		return false, fmt.Errorf("%v exited with status %d:\n%s", r.reshard, status, p.Tail())
	}
	r.reshard.command = nil
	return true, nil
}

// awaitReshard has patience for each segment anew: they move one after another, and on busy cores all take minutes.
func awaitReshard(r *run) error {
	for seen := 0; r.reshard.command != nil; {
		err := r.until(r.reshard.String(), func(ctx context.Context) (bool, error) {
			if over, err := reshardOver(ctx, r); over || err != nil {
				return over, err
			}
			log, err := r.reshard.command.Log()
			before := seen
			seen = bytes.Count(log, []byte(": moved, "))
			return seen > before, err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// sent is where a broker has taken a message of the reshard's protocol.
func sent(kind string) proxy.Point { return carrying(fmt.Appendf(nil, `{"kind":%q,"epoch":`, kind)) }

// carrying is where a broker has taken a record with these bytes, in a transaction that is still open.
func carrying(mark []byte) proxy.Point {
	decompressor := kgo.DefaultDecompressor()
	has := func(p kmsg.ProduceRequestTopicPartition) bool {
		var batch kmsg.RecordBatch
		if batch.ReadFrom(p.Records) != nil {
			return false
		}
		records, err := decompressor.Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes&7))
		return err == nil && bytes.Contains(records, mark)
	}
	point := afterProduce
	point.If = func(request kmsg.Request, response kmsg.Response) bool {
		return afterProduce.If(request, response) && slices.ContainsFunc(request.(*kmsg.ProduceRequest).Topics,
			func(t kmsg.ProduceRequestTopic) bool { return slices.ContainsFunc(t.Partitions, has) })
	}
	return point
}

// catchFirst holds the first instance to reach a point. It calls meanwhile until then.
func catchFirst(r *run, point proxy.Point, meanwhile func(context.Context) error) (caught *instance, held *proxy.Trap, err error) {
	running := r.running()
	var traps []*proxy.Trap
	for _, in := range running {
		traps = append(traps, in.proxy.Set(point))
	}
	err = r.until("a step of the reshard", func(ctx context.Context) (bool, error) {
		for i, trap := range traps {
			glance, cancel := context.WithTimeout(ctx, time.Millisecond)
			sprung := trap.Wait(glance)
			if cancel(); sprung {
				caught, held = running[i], trap
				return true, nil
			}
		}
		return false, meanwhile(ctx)
	})
	for _, trap := range traps {
		if trap != held {
			trap.Pass()
		}
	}
	return caught, held, err
}

// killSending kills the sender of such a message, on either side of its commit.
func killSending(kind string) injection { return killInReshard(sent(kind), kind) }

// killWriting kills the instance that writes a record with these bytes, likewise.
func killWriting(mark, what string) injection { return killInReshard(carrying([]byte(mark)), what) }

// killInReshard starts a reshard if none is under way.
func killInReshard(point proxy.Point, what string) injection {
	return func(r *run) (string, error) {
		committed := r.random.IntN(2) == 0
		in, trap, err := catchFirst(r, point, func(ctx context.Context) error {
			if over, err := reshardOver(ctx, r); !over {
				return err
			}
			chooseShards(r)
			return askReshard(r, r.cluster.Brokers)
		})
		if err != nil {
			return "", err
		}
		side := "before"
		if committed {
			next := in.proxy.Set(afterEnd)
			trap.Pass()
			if err := r.await(in, next); err != nil {
				return "", err
			}
			trap, side = next, "after"
		}
		return killHeld(r, in, trap, fmt.Sprintf("%s killed %s it committed its %s, in %v", in.name, side, what, r.reshard))
	}
}

// killCommand kills `weir reshard` on one side of the commit that records the reshard, and then runs it again.
func killCommand(recorded bool) injection {
	return func(r *run) (string, error) {
		if err := awaitReshard(r); err != nil {
			return "", err
		}
		way, err := proxy.New(r.cluster.Brokers)
		if err != nil {
			return "", err
		}
		defer way.Close()
		point := beforeEnd
		if recorded {
			point = afterEnd
		}
		chooseShards(r)
		trap := way.Set(carrying(fmt.Appendf(nil, `"target":%d`, r.reshard.to)))
		if err := askReshard(r, way.Brokers); err != nil {
			return "", err
		}
		ctx, cancel := r.patience()
		defer cancel()
		ctx, cancel = r.reshard.command.WhileRunning(ctx)
		defer cancel()
		reached := trap.Wait(ctx)
		end := way.Set(point)
		trap.Pass()
		if !reached || !end.Wait(ctx) || !r.reshard.command.Kill() {
			return "", fmt.Errorf("%v was not recorded: %w\n%s", r.reshard, context.Cause(ctx), r.reshard.command.Tail())
		}
		end.Drop()
		if recorded { // the instances must go on by themselves
			_, held, err := catchFirst(r, sent("piece"), func(context.Context) error { return nil })
			if err != nil {
				return "", err
			}
			held.Pass()
		}
		return fmt.Sprintf("the command killed, and run again, in %v", r.reshard), askReshard(r, r.cluster.Brokers)
	}
}
