// Package input turns the files of weir dev into Kafka records. Of weir it imports envelope, redact, trial and avro, and
// record for its limit.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/cmd/internal/envelope"
	"github.com/weirstream/weir/internal/redact"
	"github.com/weirstream/weir/internal/trial"
)

const stdinPath = "-"

// File is a file of values for one topic or, where Topic is empty, a file of envelopes.
type File struct{ Topic, Path string }

// Name returns what messages call the file.
func (f File) Name() string {
	if f.Path == stdinPath {
		return "stdin"
	}
	return f.Path
}

// Files lists files in the order that they are loaded in.
type Files []File

// AddValues adds a file of values, given as TOPIC=FILE.
func (fs *Files) AddValues(text string) error {
	topic, path, _ := strings.Cut(text, "=")
	if topic == "" || path == "" {
		return errors.New("use TOPIC=FILE, or TOPIC=- for standard input")
	}
	return fs.add(File{topic, path})
}

// AddEnvelopes adds a file of envelopes.
func (fs *Files) AddEnvelopes(path string) error {
	if path == "" {
		return errors.New("name a file, or - for standard input")
	}
	return fs.add(File{Path: path})
}

func (fs *Files) add(file File) error {
	if file.Path == stdinPath && slices.ContainsFunc(*fs, func(f File) bool { return f.Path == stdinPath }) {
		return errors.New("standard input can be read only once; put the rest in a file")
	}
	*fs = append(*fs, file)
	return nil
}

// Source is a topic that input may go to.
type Source struct {
	Name, Topic string
	Text        bool // the values are plain text
	ReadsFields bool // the topology reads fields of the values, which a list does not have
	Producer    *trial.Producer

	written int // values so far, from all files
}

// Loader reads files and hands on their records, each with its topic and partition set.
type Loader struct {
	Sources    []Source
	Partitions int
	Stdin      io.Reader
	Write      func(*kgo.Record)
}

// Load reads one file, and returns the number of its records.
func (l *Loader) Load(file File) (int, error) {
	var source *Source // nil for envelopes
	if file.Topic != "" {
		var err error
		source, err = l.source(file.Topic)
		if err != nil {
			return 0, fmt.Errorf("--input %s=%s: %w", file.Topic, file.Path, err)
		}
	}
	reader := l.Stdin
	if file.Path != stdinPath {
		opened, err := os.Open(file.Path)
		if err != nil {
			return 0, fmt.Errorf("reading input: %w", err)
		}
		defer opened.Close()
		reader = opened
	}
	buffered := bufio.NewReaderSize(reader, 64<<10)
	if isContainer(buffered) {
		if source == nil {
			return 0, fmt.Errorf("%s is an Avro container, which has no envelopes; load it with --input TOPIC=%s", file.Name(), file.Path)
		}
		count, err := l.loadContainer(buffered, source)
		if err != nil {
			return count, fmt.Errorf("%s: %w", file.Name(), err)
		}
		return count, nil
	}
	count := 0
	byKey := kgo.StickyKeyPartitioner(nil).ForTopic("") // murmur2, alike for all topics
	load := func(line []byte) error {
		count++
		if source != nil {
			value, err := source.Producer.Value(bytes.Clone(line))
			if err == nil {
				l.Write(l.nextRecord(source, value))
			}
			return redact.Error(err, nil)
		}
		r, err := l.fromEnvelope(line, byKey)
		if err == nil {
			l.Write(r)
		}
		return err
	}
	var err error
	if source != nil && source.Text {
		err = eachLine(file.Name(), buffered, load)
	} else {
		err = eachValue(file.Name(), buffered, source == nil || source.ReadsFields, load)
	}
	return count, err
}

func (l *Loader) nextRecord(source *Source, value []byte) *kgo.Record {
	partition := source.written % l.Partitions
	source.written++
	return &kgo.Record{Topic: source.Topic, Partition: int32(partition), Value: value}
}

func (l *Loader) fromEnvelope(line []byte, byKey kgo.TopicPartitioner) (*kgo.Record, error) {
	e, err := envelope.Parse(line)
	if err != nil {
		return nil, err
	}
	source, err := l.source(e.Topic)
	if err != nil {
		return nil, err
	}
	r := &e.Record
	r.Topic = source.Topic
	if source.Text {
		r.Value = e.Text()
	}
	if err := encode(e, source.Producer); err != nil {
		return nil, redact.Error(err, nil)
	}
	switch {
	case int(r.Partition) >= l.Partitions:
		return nil, fmt.Errorf("partition %d is out of range, as the last is %d; lower it, or pass --partitions %d",
			r.Partition, l.Partitions-1, int64(r.Partition)+1)
	case r.Partition != envelope.NoPartition:
	case r.Key == nil:
		r.Partition = 0
	default:
		r.Partition = int32(byKey.Partition(r, l.Partitions))
	}
	return r, nil
}

func encode(e *envelope.Envelope, p *trial.Producer) (err error) {
	if !e.ExactKey {
		e.Key, err = p.Key(e.Key, e.QuotedKey)
		if err != nil {
			return err
		}
	}
	if !e.ExactValue {
		e.Value, err = p.Value(e.Value)
	}
	return err
}

// source finds a source by its topic or, failing that, by its name.
func (l *Loader) source(name string) (*Source, error) {
	i := slices.IndexFunc(l.Sources, func(s Source) bool { return s.Topic == name })
	if i < 0 {
		i = slices.IndexFunc(l.Sources, func(s Source) bool { return s.Name == name })
	}
	if i >= 0 {
		return &l.Sources[i], nil
	}
	var known []string
	for _, s := range l.Sources {
		if s.Name == s.Topic {
			known = append(known, s.Topic)
		} else {
			known = append(known, fmt.Sprintf("%s (topic %s)", s.Name, s.Topic))
		}
	}
	return nil, fmt.Errorf("no source reads topic %.250q; use one of the sources: %s", name, strings.Join(known, ", "))
}
