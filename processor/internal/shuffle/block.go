package shuffle

import (
	"encoding/binary"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/weirstream/weir/internal/codec"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/processor/internal/watermark"
)

const version = 1

// What a record holds, after its version.
const (
	rowsTag     = 'r'
	epochTag    = 'e' // rows of one epoch
	progressTag = 'p'
	moveTag     = 'm'
)

// Format is the encoding of one step's shuffle. Every record carries it, so that neither a stray record nor one for
// another definition of the step is taken for rows.
type Format uint64

// FormatOf returns the Format of the shuffle that feeds a step.
func FormatOf(node *graph.Node) Format {
	return formatOf(node.Kind, node.Traits.Definition)
}

func formatOf(kind, definition string) Format {
	return Format(xxhash.Sum64String(kind + " " + definition))
}

func (f Format) header(dst []byte, tag byte) []byte {
	return binary.BigEndian.AppendUint64(append(dst, version, tag), uint64(f))
}

// Row is what a step sends for a key.
type Row struct {
	// Key starts with its slot.
	Key, Data []byte
	// Trace is empty, or what the row's dead letter needs should it prove late.
	Trace []byte
}

// AppendRow adds a row to a block, which may be empty.
func (f Format) AppendRow(block []byte, fields Fields, row Row) []byte {
	if len(block) == 0 {
		block = codec.AppendBytes(f.header(block, rowsTag), string(fields))
	}
	return row.Append(block)
}

// EpochBlock is rows of one epoch.
type EpochBlock struct {
	Epoch int64
	// Forwarded is zero, or the reshard.Move.Epoch in which a shard has sent on these rows of slots that it lost.
	Forwarded int64
	Rows      []byte
}

// StartEpochBlock appends what stands before the rows of an EpochBlock.
func (f Format) StartEpochBlock(dst []byte, fields Fields, epoch, forwarded int64) []byte {
	dst = codec.AppendBytes(f.header(dst, epochTag), string(fields))
	return binary.AppendVarint(binary.AppendVarint(dst, epoch), forwarded)
}

// Append appends the row alone, as state keeps one that waits.
func (r Row) Append(dst []byte) []byte {
	return codec.AppendBytes(codec.AppendBytes(codec.AppendBytes(dst, r.Key), r.Data), r.Trace)
}

// ReadRow reads what Append wrote.
func ReadRow(in *codec.Reader) Row {
	row := Row{Key: in.Bytes(), Data: in.Bytes(), Trace: in.Bytes()}
	if len(row.Key) < 2 {
		in.Fail(codec.ErrBroken)
	}
	return row
}

// StartMove appends what stands before a message of package reshard.
func (f Format) StartMove(dst []byte) []byte { return f.header(dst, moveTag) }

// WatermarkMessage is the progress of one task.
type WatermarkMessage struct {
	// Segment is named by the topic that it reads, which a rename leaves alone and which fixes the number of its tasks.
	Segment   string
	Partition int32
	watermark.Progress
}

// AppendWatermark adds a report to a progress record, which may be empty.
func (f Format) AppendWatermark(message []byte, r WatermarkMessage) []byte {
	if len(message) == 0 {
		message = f.header(message, progressTag)
	}
	return r.Append(message)
}

// Watermarks returns one progress record with all the reports.
func (f Format) Watermarks(reports []WatermarkMessage) (message []byte) {
	for _, r := range reports {
		message = f.AppendWatermark(message, r)
	}
	return message
}

// The flags of a report. Version 1 had only the first.
const (
	reportIdle    = 1 << iota
	reportNewest  // Progress.AfterNewest follows
	reportEpochs  // Progress.Epochs follows
	reportRebuilt // Progress.Rebuilt ends the report
)

// Append appends the report alone, as state keeps it.
func (r WatermarkMessage) Append(dst []byte) []byte {
	var flags byte
	if r.Idle {
		flags |= reportIdle
	}
	if r.AfterNewest != 0 {
		flags |= reportNewest
	}
	if r.Epochs != (watermark.Epochs{}) {
		flags |= reportEpochs
	}
	if r.Rebuilt != 0 {
		flags |= reportRebuilt
	}
	dst = binary.AppendUvarint(codec.AppendBytes(dst, r.Segment), uint64(r.Partition))
	dst = binary.AppendUvarint(append(binary.AppendVarint(dst, r.Watermark), flags), r.Ended)
	if r.Ended != 0 {
		dst = binary.AppendVarint(dst, r.Latest)
	}
	dst = binary.AppendUvarint(binary.AppendVarint(dst, r.Epoch), uint64(r.Shards))
	if r.AfterNewest != 0 {
		dst = binary.AppendVarint(dst, r.AfterNewest)
	}
	if flags&reportEpochs != 0 {
		dst = binary.AppendVarint(binary.AppendVarint(dst, r.Epochs.Closed), r.Epochs.Closed-r.Epochs.Latest)
	}
	if r.Rebuilt != 0 {
		dst = binary.AppendVarint(dst, int64(r.Rebuilt))
	}
	return dst
}

// maxPartition keeps a damaged number from sizing a table.
const maxPartition = 1 << 20

// ReadReport reads what Append wrote.
func ReadReport(in *codec.Reader) WatermarkMessage {
	segment := string(in.Bytes())
	partition := in.Uvarint()
	if partition > maxPartition {
		in.Fail(codec.ErrBroken)
	}
	p := watermark.Progress{Watermark: in.Varint()}
	flags := in.Byte()
	p.Idle = flags&reportIdle != 0
	p.Ended = in.Uvarint()
	if p.Ended != 0 {
		p.Latest = in.Varint()
	}
	p.Epoch = in.Varint()
	if shards := in.Uvarint(); shards <= MostShards {
		p.Shards = int32(shards)
	} else {
		in.Fail(codec.ErrBroken)
	}
	if flags&reportNewest != 0 {
		p.AfterNewest = in.Varint()
	}
	if flags&reportEpochs != 0 {
		p.Epochs.Closed = in.Varint()
		p.Epochs.Latest = p.Epochs.Closed - in.Varint()
	}
	if flags&reportRebuilt != 0 {
		p.Rebuilt = int(in.Varint())
	}
	return WatermarkMessage{segment, int32(partition), p}
}

// Reader reads the records of one shuffle.
type Reader struct {
	Format Format
	// earlier is the Format under which releases that spelled keys out wrote the same rows.
	earlier Format
	// Needs is what a block must carry, or else a field that was pruned would read as null.
	Needs Fields
	// OnMove is given each message of package reshard, unless it is nil.
	OnMove func([]byte) error
	// OnEpoch is given each EpochBlock. Where it is nil, their rows are read like any others.
	OnEpoch func(EpochBlock)
}

// ReaderOf returns the Reader of the shuffle that feeds a step.
func ReaderOf(node *graph.Node) Reader {
	return Reader{Format: FormatOf(node), earlier: formatOf(node.Kind, node.RevealedDefinition), Needs: FieldsOf(node)}
}

// Read hands what a record holds to one of the two functions, and stops at an error from either.
func (r Reader) Read(message []byte, onRow func(Row) error, onReport func(WatermarkMessage)) error {
	in := codec.Read(message)
	written := in.Byte()
	tag := in.Byte()
	format := Format(in.Uint64())
	switch {
	case written != version && !errors.Is(codec.CheckVersion(written, version), codec.ErrBroken):
		return codec.Later(int(written), version)
	case in.Err() != nil || written != version || tag != rowsTag && tag != epochTag && tag != progressTag && tag != moveTag:
		return errors.New("it is not a record that weir writes")
	case format != r.Format && format != r.earlier:
		return errors.New("it was not written for this step as it is now defined")
	case tag == moveTag && r.OnMove != nil:
		return r.OnMove(in.Rest())
	case tag == moveTag:
		return nil
	}
	if tag != progressTag {
		in.Fail(r.Needs.within(in.Bytes()))
	}
	if tag == epochTag {
		block := EpochBlock{Epoch: in.Varint(), Forwarded: in.Varint()}
		if r.OnEpoch != nil && in.Err() == nil && in.More() {
			block.Rows = in.Rest()
			r.OnEpoch(block)
			return nil
		}
	}
	for in.More() && in.Err() == nil {
		if tag == progressTag {
			if report := ReadReport(&in); in.Err() == nil {
				onReport(report)
			}
		} else if row := ReadRow(&in); in.Err() == nil {
			in.Fail(onRow(row))
		}
	}
	return in.Err()
}
