package group

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// File describes the topology file that a member runs. It is zero for a member whose release does not say.
type File struct {
	// Digest differs between files whose text or topics differ.
	Digest string `json:"digest"`
	// Sources has the topic of each source that is not a table, by the source's name.
	Sources map[string]string `json:"sources"`
	// Sinks lists the topics of the sinks.
	Sinks []string `json:"sinks"`
}

const conflictAdvice = "; if this is another job, give it another `name`. " +
	"If it is an edit, stop every instance before starting it, and wait out --group-timeout if any was killed"

// Conflict returns an error if f is too unlike the running files to be an edit of them. The group runs only the sources
// that all members have, and gives each partition to one member. So without a common source nothing would run, and
// without a common sink each sink would get part of the records.
func (f File) Conflict(running []File) error {
	sources := maps.Clone(f.Sources)
	sinks := slices.Clone(f.Sinks)
	for _, other := range running {
		if f.Digest == "" || other.Digest == "" {
			continue
		}
		maps.DeleteFunc(sources, func(name, topic string) bool { return other.Sources[name] != topic })
		sinks = slices.DeleteFunc(sinks, func(topic string) bool { return !slices.Contains(other.Sinks, topic) })
	}
	if len(sources) == 0 && len(f.Sources) > 0 {
		return errors.New("instances with this `name` run a file that shares no source with this one, by name and topic" + conflictAdvice)
	}
	if len(sinks) == 0 && len(f.Sinks) > 0 {
		return errors.New("instances with this `name` run a file that shares no sink with this one" + conflictAdvice)
	}
	return nil
}

// Stalled reports whether the assigned segments include none of f's sources, so that the group reads no input.
func (f File) Stalled(granted []Segment) bool {
	return len(f.Sources) > 0 && !slices.ContainsFunc(granted, func(s Segment) bool { return f.Sources[s.Name] == s.Topic })
}

// RunningFiles returns the files of a group's admitted members. It does not wait for a round to end, and so may
// return none while one is under way.
func RunningFiles(ctx context.Context, c *cluster.Cluster, name string) ([]File, error) {
	described, err := describe(ctx, c, name)
	if err != nil || described.State != "Stable" {
		return nil, err
	}
	roster, _ := readEntries(described) // a member that cannot be read is reported on joining
	var files []File
	for _, entry := range roster.Entries {
		files = append(files, entry.File)
	}
	return files, nil
}
