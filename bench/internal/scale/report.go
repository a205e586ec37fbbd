package scale

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
)

// span is a duration that is reported in whole milliseconds.
type span time.Duration

func (s span) String() string { return strconv.FormatInt(time.Duration(s).Milliseconds(), 10) + " ms" }

func (s span) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(s).Milliseconds()) }

type report struct {
	CommitInterval span     `json:"commit_interval_ms"`
	GroupTimeout   span     `json:"group_timeout_ms"`
	Rate           int      `json:"records_per_second"`
	Shards         int      `json:"shards"`
	Trials         []result `json:"trials"`
}

type result struct {
	Engine    string          `json:"engine"`
	State     string          `json:"state"`
	Keys      int             `json:"keys"`
	LiveBytes int64           `json:"live_bytes"`
	DiskBytes int64           `json:"disk_bytes"`
	Memory    int64           `json:"memory_setting_bytes,omitempty"`
	PeakRSS   []peak          `json:"peak_rss"`
	Restore   *restoreResult  `json:"restore,omitempty"`
	Phases    []phaseResult   `json:"phases,omitempty"`
	Reshards  []reshardResult `json:"reshards,omitempty"`
}

type restoreResult struct {
	Replay span  `json:"replay_ms"`
	Rate   int64 `json:"entries_per_second"`
	Whole  span  `json:"start_to_results_ms"`
}

type phaseResult struct {
	Name   string `json:"name"`
	Length span   `json:"length_ms"`
	// Moved and Unmoved have the longest gap of each such shard.
	Moved   []span `json:"moved_gaps_ms"`
	Unmoved []span `json:"unmoved_gaps_ms"`
	Delay   span   `json:"longest_delay_ms"`
	Balance *span  `json:"balance_ms,omitempty"`
	// Unsettled says that the phase ended at its deadline.
	Unsettled bool `json:"unsettled,omitempty"`
	// Failover is until the last of a killed instance's shards gave results again.
	Failover *span `json:"failover_ms,omitempty"`
}

func (p phase) measure(lines [mostShards]timeline) phaseResult {
	r := phaseResult{
		Name: p.name, Length: span(milliseconds(p.window.to - p.window.from)), Moved: []span{}, Unmoved: []span{},
		Balance: p.balance, Unsettled: p.late,
	}
	var resumed []span
	stuck := false
	for shard, line := range lines[:shards] {
		gaps := &r.Unmoved
		if p.moved[shard] {
			gaps = &r.Moved
		}
		*gaps = append(*gaps, span(line.longestGap(p.window)))
		r.Delay = max(r.Delay, span(line.longestDelay(p.window)))
		if p.orphaned[shard] {
			after, ok := line.resumed(p.window.from)
			resumed = append(resumed, span(after))
			stuck = stuck || !ok
		}
	}
	if len(resumed) > 0 && !stuck {
		r.Failover = new(slices.Max(resumed))
	}
	return r
}

func gapsCell(gaps []span) string {
	if len(gaps) == 0 {
		return "-"
	}
	var cells []string
	for _, gap := range slices.Backward(slices.Sorted(slices.Values(gaps))) {
		cells = append(cells, strings.TrimSuffix(gap.String(), " ms"))
	}
	return strings.Join(cells, " ")
}

func megabytes(n int64) string {
	if n == 0 {
		return "-"
	}
	return fmt.Sprintf("%.0f", float64(n)/1e6)
}

func (rep report) writeTables(out io.Writer) error {
	if len(rep.Trials) == 0 {
		return nil
	}
	w := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(w, "state\tengine\tkeys\tlive MB\tdisk MB\treplay\tentries/s\tstart to results")
	for _, r := range rep.Trials {
		restore := "-\t-\t-"
		if r.Restore != nil {
			restore = fmt.Sprintf("%v\t%d\t%v", r.Restore.Replay, r.Restore.Rate, r.Restore.Whole)
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\t%s\t%s\n", r.State, r.Engine, r.Keys, megabytes(r.LiveBytes), megabytes(r.DiskBytes), restore)
	}
	rep.writeMemory(w)
	if slices.ContainsFunc(rep.Trials, func(r result) bool { return len(r.Phases) > 0 }) {
		rep.writePhases(w)
	}
	if slices.ContainsFunc(rep.Trials, func(r result) bool { return len(r.Reshards) > 0 }) {
		rep.writeReshards(w)
	}
	fmt.Fprintf(w, "\nEach engine commits every %v, but Kafka Streams every %v in preload, restore and check.\n", rep.CommitInterval, max(rep.CommitInterval, span(bulkCommit)))
	fmt.Fprintln(w, "Every key's final count was right in every trial shown.")
	return w.Flush()
}

func (rep report) writePhases(w io.Writer) {
	fmt.Fprintln(w, "\nstate\tengine\tphase\tgaps of moved tasks, ms\tof unmoved tasks, ms\tlongest delay\tbalanced after\tworking again after")
	for _, r := range rep.Trials {
		for _, p := range r.Phases {
			balance := "-"
			failover := "-"
			switch {
			case p.Balance != nil && p.Unsettled:
				balance = fmt.Sprintf("%v, but still behind at %v", p.Balance, p.Length)
			case p.Balance != nil:
				balance = p.Balance.String()
			case p.Unsettled:
				balance = fmt.Sprint("not within ", p.Length)
			}
			if p.Failover != nil {
				failover = fmt.Sprintf("%v (timeout %+d ms)", p.Failover, time.Duration(*p.Failover-rep.GroupTimeout).Milliseconds())
			}
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%v\t%s\t%s\n", r.State, r.Engine, p.Name, gapsCell(p.Moved), gapsCell(p.Unmoved), p.Delay, balance, failover)
		}
	}
	fmt.Fprintf(w, "\nA gap is a task's longest silence at a read-committed consumer, with nothing subtracted, under %d records a second.\n", rep.Rate)
	fmt.Fprintf(w, "Each engine has one standby and a group timeout of %v. Kafka Streams warms all tasks at once, and probes every 60 s, its minimum.\n", rep.GroupTimeout)
}

func (rep report) writeReshards(w io.Writer) {
	fmt.Fprintln(w, "\nstate\tengine\tshards\ttook\tleast MB\tmoved / least\tsent / least\tstaying keys: gap (steady)\tdelay (steady)\tmoving keys: delay")
	for _, r := range rep.Trials {
		for _, s := range r.Reshards {
			fmt.Fprintf(w, "%s\t%s\t%d to %d\t%v\t%s\t%.3f\t%.3f\t%v (%v)\t%v (%v)\t%v\n", r.State, r.Engine, s.From, s.To, s.Took, megabytes(s.Least),
				float64(s.Moved)/float64(s.Least), float64(s.Sent)/float64(s.Least), s.StayingGap, s.SteadyGap, s.StayingDelay, s.SteadyDelay, s.MovingDelay)
		}
	}
}

func (rep report) writeJSON(path string) error {
	text, err := json.MarshalIndent(rep, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o644)
}
