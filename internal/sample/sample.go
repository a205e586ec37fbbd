// Package sample checks a topology against some of the records of its sources. It finds the mistakes that the file
// alone does not show and that would otherwise give wrong results in silence: a misspelt field, numbers that are
// ordered as text, and a keyed_by that is untrue. It does no I/O.
package sample

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/record"
)

// Sample is what has been seen of a topology's sources.
type Sample struct {
	graph   *graph.Graph
	sources map[*graph.Source]*Source
}

// Source is what has been seen of one source.
type Source struct {
	spec    *graph.Source
	reader  *format.Reader
	record  *record.Record
	shape   *shape
	records int
	unkeyed int // those of them that have no Kafka key

	partitionOfKey map[string]int32
	splitKey       error
}

// New returns an empty sample.
func New(g *graph.Graph) *Sample {
	s := &Sample{graph: g, sources: map[*graph.Source]*Source{}}
	for _, spec := range g.Sources {
		var reads []*record.Field
		for _, e := range spec.KeyedBy {
			for _, use := range e.Fields() {
				reads = append(reads, use.Field)
			}
		}
		root := &shape{source: spec}
		root.members = map[string]shapes{"$value": {root}}
		s.sources[spec] = &Source{
			spec:           spec,
			reader:         format.NewReader(spec.Incoming, reads, nil),
			record:         record.New(g.Fields, &record.Meta{Topic: spec.Topic, Arena: &record.Arena{}}),
			shape:          root,
			partitionOfKey: map[string]int32{},
		}
	}
	return s
}

// Source returns the part of the sample for one of the graph's sources.
func (s *Sample) Source(spec *graph.Source) *Source { return s.sources[spec] }

// Unkeyed returns the topics in which some record has no Kafka key.
func (s *Sample) Unkeyed() (topics []string) {
	for _, spec := range s.graph.Sources {
		if s.sources[spec].unkeyed > 0 {
			topics = append(topics, spec.Topic)
		}
	}
	return topics
}

// Records returns how many records have been added, without tombstones and those that could not be decoded.
func (s *Source) Records() int { return s.records }

// Add takes a message of the source. Its only error is a format.Pending, after which the message is to be added again.
func (s *Source) Add(partition int32, m *record.Message, schemas format.Schemas) error {
	r := s.record
	r.Arena.Reset()
	r.RawKey = m.Key
	r.Offset = m.Offset
	s.reader.Consult(schemas)
	err := s.reader.Read(m, r)
	if pending, ok := errors.AsType[format.Pending](err); ok {
		return pending
	}
	if err != nil || r.Tombstone {
		return nil // the task that reads it makes the dead letter
	}
	s.records++
	if r.Key.IsNull() {
		s.unkeyed++
	}
	s.shape.add(r.Decoded(), r.Arena, 0)
	s.shape.member("$key").add(r.Key, r.Arena, 0)
	for _, header := range m.Headers {
		s.shape.member("$headers").member(header.Name).add(record.OfText(string(header.Value)), r.Arena, 0)
	}
	s.checkKey(partition)
	return nil
}

// checkKey notes the partition of the record's keyed_by values. Producers spread null keys, so those prove nothing.
func (s *Source) checkKey(partition int32) {
	var key []byte
	for _, e := range s.spec.KeyedBy {
		v, err := e.Eval(s.record)
		if err != nil || v.IsNull() {
			return
		}
		key = record.AppendEqualityKey(key, v, s.record.Arena)
	}
	if key == nil || s.splitKey != nil {
		return
	}
	other, known := s.partitionOfKey[string(key)]
	if known && other != partition {
		s.splitKey = fmt.Errorf("the source %s is not partitioned as its keyed_by says: the key at offset %d of partition %d "+
			"is also in partition %d, so its group would be split; remove keyed_by", s.spec.Name, s.record.Offset, partition, other)
	}
	s.partitionOfKey[string(key)] = partition
}
