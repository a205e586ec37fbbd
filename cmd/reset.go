package cmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

func newReset(logs *logSettings, operators []operator.Definition) *cobra.Command {
	config := processor.DefaultConfig()
	var step string
	var yes bool
	command := &cobra.Command{
		Use:   "reset FILE",
		Short: "Delete a topology's offsets and state, or one step's state",
		Long: `Delete a topology's offsets and state, so that it runs again from each source's start, or only one step's state.

It lists what it will delete and asks first, and refuses while instances run. Sources, sinks and dead letters stay.`,
		Example: "  weir reset topology.yaml --brokers kafka-1:9092 --step counts",
		Args:    oneTopology,
		RunE: func(command *cobra.Command, args []string) error {
			if step == "" && command.Flags().Changed("step") { // a script's unset variable must not widen the reset
				return errors.New("--step is empty; name a step, or leave the flag out to reset everything")
			}
			plan, err := topology.Load(args[0], operators...)
			if err != nil {
				return err
			}
			config.Logger = logs.logger(command.ErrOrStderr())
			out := command.OutOrStdout()
			outcome := "has nothing to delete"
			confirm := func(toDelete []string) error {
				outcome = "is reset"
				_, err := fmt.Fprintf(out, "This deletes, on %s:\n  %s\n", strings.Join(config.Brokers, ","), strings.Join(toDelete, "\n  "))
				if err != nil || yes {
					return err
				}
				return askToDelete(command.InOrStdin(), command.ErrOrStderr())
			}
			err = processor.Reset(command.Context(), plan, config, processor.ResetOptions{Step: step, Confirm: confirm})
			if errors.Is(err, processor.ErrUnknownStep) {
				return err
			}
			if err != nil {
				return failed(err)
			}
			subject := "topology " + plan.Name()
			if step != "" {
				subject = "step " + step + " of " + subject
			}
			_, err = fmt.Fprintln(out, subject, outcome)
			return failed(err)
		},
	}
	addCluster(command, &config)
	command.Flags().StringVar(&step, "step", "", "delete only the state of the step with this `ID`, which need not be in the file")
	command.Flags().BoolVar(&yes, "yes", false, "delete without asking")
	return command
}

func askToDelete(in io.Reader, prompt io.Writer) error {
	const longestAnswer = 1 << 10
	fmt.Fprint(prompt, "Delete for good? [y/N] ")
	answer, err := bufio.NewReader(io.LimitReader(in, longestAnswer)).ReadString('\n')
	if err != nil {
		fmt.Fprintln(prompt)
	}
	switch strings.ToLower(strings.Trim(answer, " \t\r\n\ufeff")) {
	case "y", "yes":
		return nil
	case "":
		if err != nil {
			return errors.New("standard input gave no answer, so nothing is deleted; add --yes to delete without asking")
		}
	}
	return errors.New("the answer was not yes, so nothing is deleted")
}
