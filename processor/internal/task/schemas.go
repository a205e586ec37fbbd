package task

import (
	"fmt"

	"github.com/weirstream/weir/internal/format"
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
func (g *Global) Consult(schemas format.Schemas) {
	g.schemas.Schemas = schemas
	g.reader.Consult(&g.schemas)
}

// schemaWatch notes whether a registry has ever failed to give a schema.
type schemaWatch struct {
	format.Schemas
	missed bool
}

func (w *schemaWatch) ByID(id int32, offset int64) (format.Schema, error) {
	schema, err := w.Schemas.ByID(id, offset)
	w.missed = w.missed || err != nil && !isPending(err)
	return schema, err
}
