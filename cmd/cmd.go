// Package cmd is the weir command line: it turns arguments and settings into calls of topology and processor. It may
// import any package of weir, and only main packages import it.
package cmd

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

const (
	exitFailure   = 1
	exitWrongCall = 2
)

// Main runs the command that the process's arguments name, and exits with its status. Topologies may name the
// operators in `use` steps.
func Main(operators ...operator.Definition) {
	if command, err := newRoot(operators).ExecuteC(); err != nil {
		os.Exit(report(command, err))
	}
	os.Exit(0)
}

func newRoot(operators []operator.Definition) *cobra.Command {
	root := &cobra.Command{
		Use:   "weir",
		Short: "Run stream-processing topologies on Kafka, exactly once",
		Long: `Run stream-processing topologies on Kafka, exactly once.

A flag that is left out is read from its variable (--state-dir from WEIR_STATE_DIR),
and failing that from the --config file.`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return settings.Apply(command) },
	}
	root.SetVersionTemplate("weir {{.Version}}\n")
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", settings.Discreet(err), command.CommandPath())
	})
	root.PersistentFlags().String(settings.FileFlag, "", "read further settings from this YAML `FILE`")
	logs := addLogFlags(root.PersistentFlags(), slog.LevelInfo)
	root.AddCommand(newRun(logs, operators), newDev(operators), newTest(operators), newBroker(),
		newCheck(logs, operators), newPlan(operators), newStatus(logs, operators), newReshard(logs, operators), newReset(logs, operators), newVersion())
	for _, command := range root.Commands() {
		command.SetUsageFunc(printUsage)
	}
	addCompletion(root)
	return root
}

// failure marks an error at run time. Every other error, cobra's included, is a wrong call or file.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// failed marks err, if there is one, as a failure.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// report prints the error that ended a command, and returns the exit status for it.
func report(command *cobra.Command, err error) int {
	stderr := command.ErrOrStderr()
	if diagnostics, ok := errors.AsType[topology.Diagnostics](err); ok {
		// No prefix, so that editors can jump to file:line:column.
		fmt.Fprintln(stderr, diagnostics.Error())
		return exitWrongCall
	}
	if !errors.As(err, new(failure)) {
		fmt.Fprintln(stderr, "weir:", err)
		if !command.HasParent() {
			fmt.Fprintln(stderr, "weir --help lists the commands.")
		}
		return exitWrongCall
	}
	if command.Flag(logFormatFlag).Value.String() == "json" {
		// A log collector must not lose the one line that says why the service ended.
		slog.New(slog.NewJSONHandler(stderr, nil)).Error("weir failed", "error", err)
	} else {
		fmt.Fprintln(stderr, "weir:", err)
	}
	return exitFailure
}

// load reads a topology that is to run, and logs its warnings.
func load(path string, operators []operator.Definition, logger *slog.Logger) (*topology.Plan, error) {
	plan, err := topology.Load(path, operators...)
	if err != nil {
		return nil, err
	}
	if err := graph.Sealed(*plan).Open().NeedsSecrets(); err != nil {
		return nil, err
	}
	for _, warning := range plan.Warnings() {
		logger.Warn(warning)
	}
	return plan, nil
}

// printWarnings is for the commands that keep no log.
func printWarnings(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(command.ErrOrStderr(), warning, "(warning)")
	}
}

func oneTopology(command *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one topology file, and got %d; call it as: %s", command.Name(), len(args), command.UseLine())
	}
	return nil
}

func noArguments(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments, and got %q; see %s --help", command.Name(), args[0], command.CommandPath())
	}
	return nil
}
