package graph

import (
	"fmt"

	"github.com/weirstream/weir/internal/format"
)

// NeedsRegistry returns an error that says what cannot run without a schema registry, or nil if all can.
func (g *Graph) NeedsRegistry() error {
	for _, s := range g.Sources {
		for _, in := range []format.Input{s.Values, s.Keys} {
			if in.Framed() {
				return fmt.Errorf("the source %s reads framed %s, which needs a schema registry; add --registry URL", s.Name, title(in.Codec))
			}
		}
	}
	for _, s := range g.Sinks {
		for _, out := range s.Outputs() {
			if out.Subject != "" {
				return fmt.Errorf("the sink %s writes framed %s, which needs a schema registry; add --registry URL, or set framing: none",
					s.Topic, title(out.Codec))
			}
		}
	}
	return nil
}

func title(framed format.Codec) string { return framed.(format.SchemaCodec).Title() }
