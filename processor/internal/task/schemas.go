package task

import (
	"bytes"
	"fmt"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/record"
)

// BindSchemas registers or fetches the schema of every sink that has one. It comes before any task is built.
func (s *Setup) BindSchemas(subjects format.Subjects) (err error) {
	s.bound = map[format.Output]format.Registered{}
	for _, sink := range s.Graph.Sinks {
		for _, out := range sink.Outputs() {
			if _, done := s.bound[out]; done {
				continue
			}
			s.bound[out], err = out.Bind(subjects)
			if err != nil {
				return fmt.Errorf("the sink %s: %w", sink.Topic, err)
			}
		}
	}
	return nil
}

// Consult gives a source's task a view of the registry of its own, in place of Setup.Schemas.
func (t *Task) Consult(schemas format.Schemas) {
	switch in := t.input.(type) {
	case *source:
		in.reader.Consult(schemas)
	case *table:
		in.reader.Consult(schemas)
	}
}

// Consult sets where Apply finds the schemas of framed Avro.
func (g *Global) Consult(schemas format.Schemas) { g.reader.Consult(schemas) }

// echo recognises the tombstone that Debezium sends after a delete. It finds its row gone, which is no sign of a mistake.
type echo struct {
	key     []byte
	deleted bool // the message before was a delete event, under key
}

func (e *echo) repeats(m *record.Message, r *record.Record) bool {
	repeats := e.deleted && m.Value == nil && bytes.Equal(m.Key, e.key)
	e.deleted = r.Tombstone && m.Value != nil
	if e.deleted {
		e.key = append(e.key[:0], m.Key...)
	}
	return repeats
}
