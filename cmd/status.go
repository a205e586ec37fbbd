package cmd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

func newStatus(logs *logSettings, operators []operator.Definition) *cobra.Command {
	config := processor.DefaultConfig()
	var asJSON bool
	command := &cobra.Command{
		Use:   "status FILE",
		Short: "Show a topology's instances, tasks, lag and restores",
		Args:  oneTopology,
		RunE: func(command *cobra.Command, args []string) error {
			plan, err := topology.Load(args[0], operators...)
			if err != nil {
				return err
			}
			config.Logger = logs.logger(command.ErrOrStderr())
			status, err := processor.Inspect(command.Context(), plan, config)
			if err != nil {
				return failed(err)
			}
			if asJSON {
				return failed(json.NewEncoder(command.OutOrStdout()).Encode(status))
			}
			return failed(printStatus(command.OutOrStdout(), status))
		},
	}
	addCluster(command, &config)
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON instead of tables")
	return command
}

func printStatus(out io.Writer, status *processor.Status) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%s is %s, with %d shards\n", status.Topology, status.State, status.Shards)
	if status.ReshardingTo != 0 {
		fmt.Fprintf(w, "a reshard to %d is under way\n", status.ReshardingTo)
	}
	if status.FilesDiffer {
		fmt.Fprintln(w, "the instances run different files; finish the deploy, or give another job its own `name`")
	}
	if len(status.Instances) > 0 {
		fmt.Fprintln(w, "\nINSTANCE\tHOST\tRUNNING\tSTANDBY\tWARMING\tBATCH INTERVAL")
	}
	for _, in := range status.Instances {
		if in.Leaving {
			in.ID += " (leaving)"
		}
		if status.FilesDiffer {
			in.ID += " (file " + cmp.Or(in.File, "unknown") + ")"
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%d\t%s\n", in.ID, in.Host, in.Running, in.Standby, in.Warming, describeBatchInterval(in))
	}
	fmt.Fprintln(w, "\nTASK\tOWNER\tOFFSET\tLAG\tWATERMARK\tSTATE\tCOPIES")
	for _, t := range status.Tasks {
		offset := "-"
		watermark := "-"
		state := "-"
		if t.Offset != nil {
			offset = strconv.FormatInt(*t.Offset, 10)
		}
		if t.WatermarkMS != nil {
			watermark = time.UnixMilli(*t.WatermarkMS).UTC().Format(time.RFC3339)
		}
		if t.StateBytes > 0 {
			state = humanize.IBytes(uint64(t.StateBytes))
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\t%s\t%s\n", t.Task, cmp.Or(t.Owner, "-"), offset, t.Lag, watermark, state, describeCopies(t.Copies))
	}
	return w.Flush()
}

// describeBatchInterval gives the interval of the instance's last transaction, and why it was chosen.
func describeBatchInterval(in processor.InstanceStatus) string {
	why := in.BatchPhase
	switch {
	case in.BatchPhase == "":
		return "-"
	case in.BatchPhase == "warm-up":
		// The steps by which the first interval is found are of no use to an operator. JSON has them.
		why = "starting"
	case in.BatchReason != "":
		why += ": " + in.BatchReason
	}
	return fmt.Sprintf("%v ms (%s)", in.BatchIntervalMS, why)
}

func describeCopies(copies []processor.CopyStatus) string {
	var parts []string
	for _, c := range copies {
		part := c.Role + " on " + c.Instance
		switch {
		case c.Ready:
		case c.SecondsLeft == 0: // there is no rate yet, or hardly anything left
			part += fmt.Sprintf(" (%d%%)", c.Percent)
		default:
			part += fmt.Sprintf(" (%d%%, %v left)", c.Percent, time.Duration(c.SecondsLeft)*time.Second)
		}
		parts = append(parts, part)
	}
	return cmp.Or(strings.Join(parts, ", "), "-")
}
