package render

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

func writeText(out *bytes.Buffer, v view) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "  %-12s %s\n", label, printable(fmt.Sprintf(format, args...)))
	}
	fmt.Fprintf(out, "topology %s\n", v.Name)
	line("parallelism", "%s", v.Parallelism)
	if v.Shards > 0 {
		line("shards", "%d", v.Shards)
	}
	for _, s := range v.Subgraphs {
		line(string(s.Kind), "%s", list(s.Steps, ""))
	}

	sources := index(v.Sources, func(s source) string { return s.Name })
	shuffles := index(v.Shuffles, func(s shuffle) string { return s.Step })
	stores := index(v.Stores, func(s store) string { return s.Step })
	for i, s := range v.Segments {
		fmt.Fprintf(out, "\nsegment %s\n", s.Name)
		if source, ok := sources[s.Name]; ok {
			line("reads", "%s, as %s", s.Topic, source.Format)
			line("decodes", "%s", list(source.Decodes, "no fields"))
		} else {
			line("reads", "%s", s.Topic)
		}
		line("stage", "%s (cost %d)", list(v.Stages[i].Steps, "no steps"), v.Stages[i].Cost)
		for _, id := range s.Stores {
			store, note := stores[id], ""
			if !store.Shuffled {
				note = "; no shuffle, since its input is partitioned by that already"
			}
			line("store", "%s, in %s, by %s%s", id, store.Changelog, list(store.Key, oneGroup), note)
		}
		for _, id := range s.Feeds {
			line("shuffle", "to %s, by %s", shuffles[id].Topic, list(shuffles[id].Key, oneGroup))
			line("  carries", "%s", shuffles[id].Carries)
		}
		if len(s.Sinks) > 0 {
			line("writes", "%s", list(s.Sinks, ""))
		}
	}

	for _, s := range v.Sinks {
		fmt.Fprintf(out, "\nsink %s\n", s.Topic)
		line("from", "%s", list(s.From, ""))
		line("format", "%s", s.Format)
		line("key", "%s", s.Key)
		if s.Compacted {
			line("compacted", "if weir creates the topic")
		}
	}
}

const oneGroup = "nothing (one group)"

func list(items []string, none string) string {
	if len(items) == 0 {
		return none
	}
	return strings.Join(items, ", ")
}

func index[T any](items []T, name func(T) string) map[string]T {
	byName := make(map[string]T, len(items))
	for _, item := range items {
		byName[name(item)] = item
	}
	return byName
}

// printable keeps a user's text on its line.
func printable(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		return strconv.Quote(s)
	}
	return s
}
