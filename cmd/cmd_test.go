package cmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kgo"
)

// patience only keeps a broken build from hanging the tests.
const patience = time.Minute

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"weir": func() { Main() }}) }

func TestScripts(t *testing.T) {
	configs, err := filepath.Abs("../configs")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("CONFIGS", configs)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": status, "broker": startBroker, "produce": produce, "consume": consume,
			"write": write, "untimed": untimed, "until": until,
		},
	})
}

// status N PROGRAM ARGS... runs a program that must fail with status N.
func status(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

// until PATTERN PROGRAM ARGS... runs a program again and again, until it succeeds with output that matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern, err := regexp.Compile(args[0])
	ts.Check(err)
	for deadline := time.Now().Add(patience); ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")); {
		if time.Now().After(deadline) {
			ts.Fatalf("the output never matched %s", pattern)
		}
	}
}

// broker ARGS... starts weir broker on a free port, and sets $BROKER, $PORT, $REGISTRY and $REGISTRY_PORT. It must
// stop cleanly on SIGTERM.
func startBroker(ts *testscript.TestScript, _ bool, args []string) {
	process := exec.Command("weir", append([]string{"broker", "--port", "0"}, args...)...)
	process.Env = []string{"WEIR_PORT=tcp://127.0.0.1:1"}
	stdout, err := process.StdoutPipe()
	ts.Check(err)
	ts.Check(process.Start())
	ts.Defer(func() {
		ts.Check(process.Process.Signal(syscall.SIGTERM))
		ts.Check(process.Wait())
	})
	var address, registry string
	_, err = fmt.Fscan(bufio.NewReader(stdout), &address, &registry)
	ts.Check(err)
	ts.Setenv("REGISTRY", registry)
	ts.Setenv("REGISTRY_PORT", strings.TrimPrefix(registry, "http://127.0.0.1:"))
	ts.Setenv("BROKER", address)
	ts.Setenv("PORT", strings.TrimPrefix(address, "127.0.0.1:"))
}

// produce TOPIC FILE sends each line of a file to $BROKER.
func produce(ts *testscript.TestScript, _ bool, args []string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(ts.Getenv("BROKER")), kgo.DefaultProduceTopic(args[0]))
	ts.Check(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	for line := range strings.Lines(ts.ReadFile(args[1])) {
		ts.Check(client.ProduceSync(ctx, kgo.StringRecord(strings.TrimSpace(line))).FirstErr())
	}
}

// consume TOPIC N waits for N committed values on $BROKER, and prints all that it got, sorted.
func consume(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[1])
	ts.Check(err)
	client, err := kgo.NewClient(kgo.SeedBrokers(ts.Getenv("BROKER")), kgo.ConsumeTopics(args[0]),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(50*time.Millisecond))
	ts.Check(err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var values []string
	for len(values) < want {
		fetches := client.PollFetches(ctx)
		ts.Check(fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	slices.Sort(values)
	fmt.Fprintln(ts.Stdout(), strings.Join(values, "\n"))
}

// write FILE PARTS... makes a file that a script cannot hold. A part has Go's escapes, and N*text repeats the text.
func write(ts *testscript.TestScript, _ bool, args []string) {
	var content []byte
	for _, part := range args[1:] {
		times := 1
		if count, rest, ok := strings.Cut(part, "*"); ok {
			n, err := strconv.Atoi(count)
			ts.Check(err)
			times = n
			part = rest
		}
		text, err := strconv.Unquote(`"` + strings.ReplaceAll(part, `"`, `\"`) + `"`)
		ts.Check(err)
		content = append(content, strings.Repeat(text, times)...)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o600))
}

// untimed prints the envelopes of the last command again, sorted and without their timestamps and headers.
func untimed(ts *testscript.TestScript, _ bool, _ []string) {
	lines := slices.Sorted(strings.Lines(ts.ReadFile("stdout")))
	for _, line := range lines {
		head, _, _ := strings.Cut(line, `,"timestamp":`)
		fmt.Fprintln(ts.Stdout(), head+"}")
	}
}
