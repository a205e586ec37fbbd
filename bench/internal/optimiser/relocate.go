package optimiser

import (
	"fmt"
	"os"

	"go.yaml.in/yaml/v3"
)

// layout is a topology file by its parts. Nodes keep the order of what they hold, which is that of a result's fields.
type layout struct {
	Name    string
	Sources map[string]map[string]any
	Sinks   []map[string]any
	Rest    map[string]yaml.Node `yaml:",inline"`
}

// relocate returns a topology as it is, but that it reads INPUT-SOURCE and takes the name run. It also returns the
// topics that it then writes.
func relocate(path, input, run string) (file []byte, sinks []string, err error) {
	file, err = os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	var l layout
	if err := yaml.Unmarshal(file, &l); err != nil {
		return nil, nil, fmt.Errorf("reading %s: %w", path, err)
	}
	l.Name = run
	delete(l.Rest, "tests")
	for name, source := range l.Sources {
		source["topic"] = input + "-" + name
	}
	for _, sink := range l.Sinks {
		sinks = append(sinks, fmt.Sprint(run, "-", sink["topic"]))
		sink["topic"] = sinks[len(sinks)-1]
	}
	file, err = yaml.Marshal(l)
	return file, sinks, err
}
