// Package suite starts a benchmark: it reads the flags, builds the engines, and provides a broker and a scratch folder.
// Paths are relative to the top of the checkout.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"
)

// A Benchmark is the part of a subcommand that is its own. Its methods are called in this order.
type Benchmark interface {
	AddFlags(*pflag.FlagSet)
	// Validate checks the flags and arguments, before anything is built or started.
	Validate(*pflag.FlagSet) error
	// Run measures, and prints the figures. Its context ends on SIGINT or SIGTERM.
	Run(context.Context, *Env) error
}

// A Command is a subcommand of bench/run.
type Command struct {
	Benchmark
	Name, Summary string
	// Arguments is the help on what may follow the flags. If it is empty, nothing may.
	Arguments string
	// Program is the main package of a weir with operators of the benchmark's own. It is empty for plain weir.
	Program string
}

// Main runs the command that the first argument names, or else the first command. It returns the exit status: 2 for a
// wrong call and 1 for a failed run.
func Main(args []string, commands ...Command) int {
	log.SetFlags(log.Ltime)
	command, env, err := parse(args, commands)
	if errors.Is(err, pflag.ErrHelp) {
		return 0
	}
	if err == nil {
		err = os.Chdir(env.checkout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/run:", err)
		return 2
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	reportSteal := watchSteal()
	err = env.run(ctx, command)
	reportSteal()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench/run:", err)
		return 1
	}
	return 0
}

func parse(args []string, commands []Command) (Command, *Env, error) {
	command := commands[0]
	named := slices.IndexFunc(commands, func(c Command) bool { return len(args) > 0 && args[0] == c.Name })
	if named >= 0 {
		command = commands[named]
		args = args[1:]
	}
	env := &Env{program: command.Program}
	flags := pflag.NewFlagSet("bench/run", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Usage = func() { fmt.Fprint(os.Stderr, usage(command, commands, flags)) }
	command.AddFlags(flags)
	env.addFlags(flags)
	if err := flags.Parse(args); err != nil {
		return command, nil, err
	}
	if command.Arguments == "" && flags.NArg() > 0 {
		return command, nil, fmt.Errorf("%q is not a flag: see bench/run %s --help", flags.Arg(0), command.Name)
	}
	if env.WeirBinary != "" {
		// The path must stay valid after the move to the checkout.
		absolute, err := filepath.Abs(env.WeirBinary)
		if err != nil {
			return command, nil, err
		}
		env.WeirBinary = absolute
	}
	return command, env, command.Validate(flags)
}

func (e *Env) addFlags(flags *pflag.FlagSet) {
	weirUsage := "run this binary, and build none"
	if e.program != "" {
		weirUsage += "; it needs the operators of " + e.program
	}
	flags.StringVar(&e.brokers, "brokers", "", "use these running brokers, in place of starting one")
	flags.StringVar(&e.WeirBinary, "weir", "", weirUsage)
	flags.StringArrayVar(&e.weirFlags, "weir-flag", nil, "a further flag for weir run, as in --weir-flag=--memory=64MiB (repeats)")
	flags.StringVar(&e.checkout, "checkout", cmp.Or(os.Getenv("BENCH_CHECKOUT"), "."), "top folder of weir's source; bench/run sets it")
}

func usage(chosen Command, commands []Command, flags *pflag.FlagSet) string {
	var text strings.Builder
	fmt.Fprintf(&text, "usage: bench/run [BENCHMARK] [flags]\n\nBenchmarks, of which the first is the default:\n")
	for _, c := range commands {
		fmt.Fprintf(&text, "  %-10s  %s\n", c.Name, c.Summary)
	}
	if chosen.Arguments != "" {
		fmt.Fprintf(&text, "\n%s\n", chosen.Arguments)
	}
	fmt.Fprintf(&text, "\nFlags of %s:\n%s", chosen.Name, flags.FlagUsages())
	return text.String()
}

// CheckChoice refuses a flag's list if it is empty or holds something unknown.
func CheckChoice(flag string, chosen, known []string) error {
	if len(chosen) == 0 || slices.ContainsFunc(chosen, func(c string) bool { return !slices.Contains(known, c) }) {
		return fmt.Errorf("--%s is %v: choose among %v", flag, chosen, known)
	}
	return nil
}
