package cmd

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A flagGroup is a heading in a command's help, and the names of the flags under it, in the order of printing.
type flagGroup struct {
	heading string
	names   []string
}

// flagGroups has every flag of `weir run`. Other commands show the groups of the flags that they share with it.
var flagGroups = []flagGroup{
	{"Kafka connection", []string{"brokers", "tls", "tls-ca", "tls-cert", "tls-key"}},
	{"State and memory", []string{"state-dir", "memory", "standbys", "replication-factor"}},
	{"Instances and scaling", []string{"instance", "group-timeout", "shutdown-timeout", "scale-cooldown", "auto-reshard"}},
	{"End of input and missing input", []string{"until-end", "close-windows", "skip-missing-input"}},
	{"HTTP server", []string{"http", "advertise", "http-token", "http-token-file"}},
	{"Kafka authentication", []string{
		"sasl-mechanism", "sasl-user", "sasl-password", "sasl-password-file", "sasl-token", "sasl-token-file",
		"sasl-token-url", "sasl-token-ca", "sasl-client-id", "sasl-client-secret", "sasl-client-secret-file", "sasl-scope",
		"allow-plaintext-credentials",
	}},
	{"Schema registry", []string{
		"registry", "registry-user", "registry-password", "registry-password-file", "registry-ca", "registry-cert", "registry-key",
	}},
	{"Batch interval", []string{
		"batch-interval", "batch-min", "batch-max", "batch-utilization", "batch-shrink", "batch-growth", "batch-backoff",
	}},
	{"Optimiser and profiling", []string{"no-optimize", "min-stages", "max-stages", "stage-ratio", "busy-percent", "cpu-profile"}},
	{"Settings and log", []string{"config", "log-level", "log-format", "help"}},
}

// printUsage prints the part of a command's help that follows its description.
func printUsage(command *cobra.Command) error {
	out := command.OutOrStderr()
	fmt.Fprintf(out, "Usage:\n  %s\n", command.UseLine())
	if command.HasExample() {
		fmt.Fprintf(out, "\nExamples:\n%s\n", command.Example)
	}
	flags := pflag.NewFlagSet(command.Name(), pflag.ContinueOnError)
	flags.AddFlagSet(command.LocalFlags())
	flags.AddFlagSet(command.InheritedFlags())

	// The flags that only this command has matter most to its user, so they come first.
	own := flagGroup{heading: "Flags"}
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.ContainsFunc(flagGroups, func(g flagGroup) bool { return slices.Contains(g.names, flag.Name) }) {
			own.names = append(own.names, flag.Name)
		}
	})
	for _, group := range slices.Concat([]flagGroup{own}, flagGroups) {
		if err := group.print(out, flags); err != nil {
			return err
		}
	}
	return nil
}

// print prints those of the group's flags that a command has, and nothing if it has none of them.
func (g flagGroup) print(out io.Writer, flags *pflag.FlagSet) error {
	var lines []string
	for _, name := range g.names {
		if flag := flags.Lookup(name); flag != nil && !flag.Hidden {
			lines = append(lines, describeFlag(flag))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintf(w, "\n%s:\n%s\n", g.heading, strings.Join(lines, "\n"))
	return w.Flush()
}

// describeFlag returns a flag's line, with a tab between its two columns.
func describeFlag(flag *pflag.Flag) string {
	placeholder, usage := pflag.UnquoteUsage(flag)
	call := strings.TrimSpace("--" + flag.Name + " " + placeholder)
	if flag.Shorthand != "" {
		call = "-" + flag.Shorthand + ", " + call
	}
	switch {
	case flag.Name == "help" || strings.Contains(usage, "(default"):
	case flag.DefValue == "" || flag.DefValue == "[]":
		usage += " (default: none)"
	case flag.DefValue == "false":
		usage += " (default: off)"
	default:
		usage += " (default " + flag.DefValue + ")"
	}
	return "  " + call + "\t" + usage
}
