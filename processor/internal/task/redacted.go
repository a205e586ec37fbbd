package task

import (
	"slices"

	"github.com/weirstream/weir/internal/redact"
)

// logRedacted logs a warning without the record contents in its errors and keys, and logs it whole at debug level.
func (n *Warnings) logRedacted(message string, args ...any) {
	safe := slices.Clone(args)
	whole := slices.Clone(args)
	for i, arg := range args {
		switch arg := arg.(type) {
		case error:
			safe[i] = n.redacted(arg)
		case redact.Key:
			whole[i] = string(arg)
		}
	}
	n.log.Warn(message, safe...)
	n.log.Debug(message, whole...)
}

// redacted returns err without record contents. The names of the topology's fields stay.
func (n *Warnings) redacted(err error) error {
	return redact.Error(err, func(name string) bool { return n.graph.Fields.Find(name) != nil })
}

// stopping returns err without record contents, for the process to exit with, and logs it whole at debug level.
func (n *Warnings) stopping(err error) error {
	n.log.Debug("stopping on a record", "error", err)
	return n.redacted(err)
}
