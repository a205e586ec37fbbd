package cmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/graph"
	"github.com/weirstream/weir/internal/trial"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/topology"
	"github.com/weirstream/weir/topology/operator"
)

func newTest(operators []operator.Definition) *cobra.Command {
	return &cobra.Command{
		Use:   "test FILE...",
		Short: "Run the tests in topology files, with no broker and no waiting",
		Long: `Run the tests in topology files, with no broker and no waiting.

A test gives records and moves of the clock, and lists all that must come out:

  tests:
    - name: counts a minute's views
      given:
        - value: {at: 2025-03-14T09:00:02Z, page: /}
        - close: windows
      expect:
        - key: /`,
		Example: "  weir test configs/*/topology.yaml",
		RunE: func(command *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				return fmt.Errorf("test takes one or more topology files, and got none; call it as: %s", command.UseLine())
			}
			plans, err := loadTested(paths, operators)
			if err != nil {
				return err
			}
			for i, plan := range plans {
				printWarnings(command, plan.Warnings())
				if err := warnUnchecked(command.ErrOrStderr(), paths[i], plan); err != nil {
					return failed(err)
				}
			}
			return failed(runTests(command.OutOrStdout(), paths, plans))
		},
	}
}

func warnUnchecked(stderr io.Writer, path string, plan *topology.Plan) error {
	t, err := trial.New(graph.Sealed(*plan).Open(), trial.Supplied{}, new(format.Catalog).Register)
	if err != nil {
		return err
	}
	for _, subject := range t.Unchecked {
		fmt.Fprintf(stderr, "%s: no schema is known for the subject %s, so its records are not checked against one (warning)\n", path, subject)
	}
	return nil
}

// loadTested reports what is wrong with all the files, before any test runs.
func loadTested(paths []string, operators []operator.Definition) (plans []*topology.Plan, _ error) {
	var wrong topology.Diagnostics
	for _, path := range paths {
		plan, err := topology.Load(path, operators...)
		switch diagnostics, ok := errors.AsType[topology.Diagnostics](err); {
		case ok:
			wrong = append(wrong, diagnostics...)
		case err != nil:
			return nil, err
		case graph.Sealed(*plan).Open().NeedsSecrets() != nil:
			return nil, fmt.Errorf("%s: %w; its tests need a value, though not the real one", path, graph.Sealed(*plan).Open().NeedsSecrets())
		case len(graph.Sealed(*plan).Open().Tests) == 0:
			wrong = append(wrong, topology.Diagnostic{File: path, Line: 1, Column: 1,
				Message: "the file has no tests; add `tests:`, as weir test --help shows"})
		}
		plans = append(plans, plan)
	}
	if len(wrong) > 0 {
		return nil, wrong
	}
	return plans, nil
}

func runTests(stdout io.Writer, paths []string, plans []*topology.Plan) error {
	out := bufio.NewWriter(stdout)
	total := 0
	failures := 0
	for i, plan := range plans {
		for _, result := range processor.Test(plan) {
			verdict := "ok"
			total++
			if result.Diff != "" {
				verdict = "FAIL"
				failures++
			}
			fmt.Fprintf(out, "%s:%d: %s: %s\n", paths[i], result.Line, verdict, strings.Join(strings.Fields(result.Name), " "))
			for line := range strings.Lines(result.Diff) {
				fmt.Fprint(out, "    ", line)
			}
		}
		if err := out.Flush(); err != nil {
			return fmt.Errorf("printing the results: %w", err)
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of %d tests failed", failures, total)
	}
	_, err := fmt.Fprintf(stdout, "%d of %d tests passed\n", total, total)
	return err
}
