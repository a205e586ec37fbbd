package cmd

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestRunHelpGroupsEveryFlagAndGivesItsDefault(t *testing.T) {
	var help strings.Builder
	root := newRoot(nil)
	root.SetOut(&help)
	root.SetArgs([]string{"run", "--help"})
	run, err := root.ExecuteC()
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(help.String(), "\nFlags:") {
		t.Errorf("add the flags under \"Flags\" to flagGroups:\n%s", &help)
	}
	run.Flags().VisitAll(func(flag *pflag.Flag) {
		lines := slices.DeleteFunc(strings.Split(help.String(), "\n"), func(line string) bool {
			return !strings.HasPrefix(line, "  --"+flag.Name+" ")
		})
		if flag.Name != "help" && (len(lines) != 1 || strings.Count(lines[0], "(default") != 1) {
			t.Errorf("--%s should have one line with one default, and has %q", flag.Name, lines)
		}
	})
	for _, group := range flagGroups {
		if !strings.Contains(help.String(), "\n"+group.heading+":\n") {
			t.Errorf("the heading %q is missing", group.heading)
		}
		for _, name := range group.names {
			if run.Flags().Lookup(name) == nil {
				t.Errorf("the group %q lists --%s, which is no flag", group.heading, name)
			}
		}
	}
}
