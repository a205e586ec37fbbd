package task

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/record"
	"github.com/weirstream/weir/internal/step"
	"github.com/weirstream/weir/processor/internal/invariant"
	"github.com/weirstream/weir/processor/internal/shuffle"
	"github.com/weirstream/weir/processor/internal/watermark"
)

// shard reads a partition of a shuffle into the segment's first step, and keeps the upstream tasks' progress in that
// step's state.
type shard struct {
	task     *Task
	head     *store
	reader   shuffle.Reader
	upstream *watermark.Tracker
	topics   []string // the upstream segments, as their reports name them
	tables   []string // those of them that send only rows to look up
	untimed  []string // and those whose watermarks do not count
	key      []byte
	offset   int64 // of the message that is being read
	applied  int   // rows that a reshard's next scan must make up for
}

func newShard(t *Task) (*shard, error) {
	var names, tables []string
	for _, segment := range t.segment.Upstream {
		names = append(names, t.Graph.InputTopic(segment))
		if segment.Source != nil && !segment.SendsRecords(t.segment.Head) {
			tables = append(tables, segment.Source.Topic)
		}
	}
	s := &shard{task: t, head: t.stores[0], reader: shuffle.ReaderOf(t.segment.Head), topics: names, tables: tables}
	s.track()
	var err error
	t.Resharding.mover, err = s.newMover()
	if err != nil {
		return nil, s.head.damage(err)
	}
	s.reader.OnMove = t.Resharding.mover.hear
	if t.segment.Waits() {
		t.Epochs.buffer, err = newEpochBuffer(s)
		if err != nil {
			return nil, s.head.damage(err)
		}
		s.reader.OnEpoch = func(block shuffle.EpochBlock) { t.Epochs.buffer.add(block, s.offset) }
		t.firing.Store(true) // the last commit may have been in the middle of a row's work
	}
	if s.arrived() {
		return s, nil
	}
	s.head.Scan(progressPrefix, nil, func(_, value []byte) bool {
		in := codec.Read(value)
		report := shuffle.ReadReport(&in)
		err = in.Err()
		if err == nil {
			s.note(report)
		}
		return err == nil
	})
	return s, s.head.damage(err)
}

func (s *shard) track() {
	s.upstream = watermark.NewTracker(s.topics...)
	s.untimed = nil
	for i, segment := range s.task.segment.Upstream {
		if !segment.KeepsTimeOf(s.head.node) {
			s.untimed = append(s.untimed, s.topics[i])
		}
		s.upstream.Delay(s.topics[i], segment.Delays[s.head.node])
		if segment.Head != nil {
			s.upstream.Bind(s.topics[i])
		}
		if slices.Contains(s.task.segment.WaitsFor, segment) {
			s.upstream.Await(s.topics[i])
		}
	}
}

// note hands an upstream task's progress to the tracker.
func (s *shard) note(report shuffle.WatermarkMessage) {
	p := report.Progress
	if slices.Contains(s.untimed, report.Segment) {
		p.Watermark = record.NoTime
		p.Latest = record.NoTime
		p.Idle = true
	}
	s.upstream.Hear(report.Segment, report.Partition, p)
}

// forgetProgress is for a shard that comes back into use. It could have missed that a task it had heard has retired.
func (s *shard) forgetProgress() {
	s.track()
	s.head.Scan(progressPrefix, nil, func(key, _ []byte) bool {
		s.head.Delete(key)
		return true
	})
}

func (s *shard) process(m *record.Message) error {
	s.offset = m.Offset
	receive := s.receive
	if mover := s.task.Resharding.mover; mover.part.Moving != nil || mover.part.Epoch > 0 || mover.part.Dormant() {
		receive = mover.admit
	}
	if err := s.reader.Read(m.Value, receive, s.hear); err != nil {
		t := s.task
		if errors.As(err, new(*shuffle.Lacking)) {
			return fmt.Errorf("cannot use %s, partition %d: %w", t.Graph.ShuffleTopic(t.segment.Head), t.partition, err)
		}
		return fmt.Errorf("cannot use the record at offset %d of %s, partition %d: %w; only weir may write to that topic",
			m.Offset, t.Graph.ShuffleTopic(t.segment.Head), t.partition, err)
	}
	if buffer := s.task.Epochs.buffer; buffer != nil && !shuffle.HoldsRows(m.Value) && buffer.ready() {
		s.task.firing.Store(true) // so that they are applied before more are read
	}
	return nil
}

func (s *shard) receive(row shuffle.Row) error {
	if invariant.Enabled {
		s.checkRow(row)
	}
	return s.apply(row)
}

func (s *shard) apply(row shuffle.Row) error {
	s.applied++
	err := s.head.receiver.Receive(row.Key, row.Data)
	if errors.Is(err, step.ErrLate) {
		return s.task.first.rejectTraced(row.Trace, fault{step: s.head.node.ID, reason: step.Late, err: s.task.lateAtStep(s.head.node, err)})
	}
	return err
}

func (s *shard) hear(report shuffle.WatermarkMessage) {
	if s.task.Resharding.mover.part.Dormant() || !s.fedBy(report.Segment) {
		return
	}
	if slices.Contains(s.tables, report.Segment) { // its watermark is for the other steps that read it
		rebuilt := report.Rebuilt
		report.Progress = nobody(report.Ended)
		report.Rebuilt = rebuilt
	}
	s.note(report)
	s.task.EpochClock.Want(report.Epochs.Latest)
	s.key = codec.AppendBytes(append(s.key[:0], progressPrefix...), report.Segment)
	s.key = binary.BigEndian.AppendUint32(s.key, uint32(report.Partition))
	s.head.Put(s.key, report.Append(nil))
}

func (s *shard) progress(o Context) watermark.Progress {
	switch mover := s.task.Resharding.mover; {
	case mover.part.Frozen():
		return mover.frozen()
	case mover.part.Dormant():
		return nobody(o.Run)
	}
	for i, segment := range s.task.segment.Upstream {
		if segment.Source != nil {
			s.upstream.Expect(s.topics[i], o.Tasks[segment.Name])
		}
		if s.task.Recreated[s.topics[i]] {
			s.upstream.Limit(s.topics[i], o.Tasks[segment.Name])
		}
	}
	return s.upstream.Merged(o.Run)
}

// nobody is the progress of a task that is never waited for, and has ended a run unless that is zero.
func nobody(run uint64) watermark.Progress {
	p := watermark.Progress{Watermark: record.NoTime, Idle: true, Ended: run}
	if run != 0 {
		p.Latest = record.NoTime
	}
	return p
}
