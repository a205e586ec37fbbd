// Package render shows a planned graph as text, JSON or a Mermaid flowchart. It imports graph and decompose.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/weirstream/weir/internal/graph"
)

// Options is topology.RenderOptions.
type Options struct {
	Format       string
	Cores, Tasks int
}

// Write renders g. It writes nothing where the options are wrong.
func Write(w io.Writer, g *graph.Graph, o Options) error {
	if o.Cores < 0 || o.Tasks < 0 {
		return fmt.Errorf("rendering the plan for %d cores and %d tasks: neither can be negative", o.Cores, o.Tasks)
	}
	var out bytes.Buffer
	switch strings.ToLower(o.Format) {
	case "", "text":
		writeText(&out, describe(g, o))
	case "mermaid":
		writeMermaid(&out, g)
	case "json":
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(describe(g, o)); err != nil {
			return fmt.Errorf("rendering the plan as JSON: %w", err)
		}
	default:
		return fmt.Errorf("rendering the plan: there is no format %q; use text, json or mermaid", o.Format)
	}
	if _, err := out.WriteTo(w); err != nil {
		return fmt.Errorf("writing the plan: %w", err)
	}
	return nil
}
