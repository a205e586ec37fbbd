//go:build unix && !race

package manual

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/weirstream/weir/cmd" // so that a change to weir is not answered from the test cache
)

// patience bounds the whole tutorial, with its build. Only a test that fails uses it up.
const patience = 5 * time.Minute

// action is a command of the page. Where the page shows its output, want has that, with … for whatever may differ.
type action struct {
	command string
	want    *string
}

var (
	fenced = regexp.MustCompile("(?ms)^```(sh|console)\n(.*?)^```$")
	prompt = regexp.MustCompile(`(?m)^\$ `)
	// looks matches the commands that change nothing, and that a reader would repeat until the instances have caught up.
	looks = regexp.MustCompile(`^(weir status|curl|topic read) `)
)

func actions(page string) (all []action) {
	for _, block := range fenced.FindAllStringSubmatch(page, -1) {
		if block[1] == "sh" {
			all = append(all, action{command: block[2]})
			continue
		}
		for _, part := range prompt.Split(block[2], -1)[1:] {
			command, want, _ := strings.Cut(part, "\n")
			all = append(all, action{command, &want})
		}
	}
	return all
}

// shows ignores the width of columns.
func shows(want, got string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := strings.ReplaceAll(regexp.QuoteMeta(squeeze(want)), "…", ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(squeeze(got))
}

// shell is one bash, so that variables and jobs last from one command to the next.
type shell struct {
	in  io.Writer
	out *bufio.Reader
}

func startShell(ctx context.Context, t *testing.T) shell {
	bash := exec.CommandContext(ctx, "bash")
	bash.Dir, bash.SysProcAttr = root, &syscall.SysProcAttr{Setpgid: true}
	bash.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "WEIR_") })
	bash.Env = append(bash.Env, "TMPDIR="+t.TempDir(), "LC_ALL=C", "no_proxy=*")
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	in, err := bash.StdinPipe()
	check(t, err)
	out, err := bash.StdoutPipe()
	check(t, err)
	bash.Stderr = bash.Stdout
	check(t, bash.Start())
	t.Cleanup(func() { _ = bash.Wait() }) // the test's context has ended, and killed it
	return shell{in, bufio.NewReader(out)}
}

// run returns a command's output, and whether every part of it succeeded.
func (s shell) run(t *testing.T, command string) (output string, ok bool) {
	_, err := fmt.Fprintf(s.in, "failed=; trap failed=yes ERR\n{\n%s\n} </dev/null\nprintf '%%s\\0' \"|$failed\"\n", command)
	check(t, err)
	if output, err = s.out.ReadString(0); err != nil {
		t.Fatalf("%s\ndid not end: %v\n%s", command, err, output)
	}
	return output[:strings.LastIndex(output, "|")], strings.HasSuffix(output, "|\x00")
}

// freePorts replaces the page's ports, which something else may be using. They stay below those that the system gives to
// outgoing connections, one of which could take a port in the seconds before the page listens on it.
func freePorts(t *testing.T, page string) string {
	var pairs []string
	for wanted, port := []string{"9092", "8091", "8092"}, 20000+os.Getpid()%10000; len(wanted) > 0; port++ {
		if port == 32768 {
			t.Fatal("no port is free")
		}
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			check(t, listener.Close())
			pairs, wanted = append(pairs, wanted[0], fmt.Sprint(port)), wanted[1:]
		}
	}
	return strings.NewReplacer(pairs...).Replace(page)
}

func TestTutorial(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	page := read(t, "docs/tutorial.md")
	all := actions(freePorts(t, page))
	if len(all) < 15 {
		t.Fatalf("found only %d commands", len(all))
	}
	s, again := startShell(ctx, t), time.NewTicker(200*time.Millisecond)
	defer again.Stop()
	for _, a := range all {
		for giveUp := time.Now().Add(patience / 5); ; <-again.C {
			got, ok := s.run(t, a.command)
			if a.want == nil && ok || a.want != nil && shows(*a.want, got) {
				break
			}
			if !looks.MatchString(a.command) || time.Now().After(giveUp) {
				logs, _ := s.run(t, "tail -n 20 ./*.log")
				t.Fatalf("%s\nfailed, or did not print what the page shows:\n%s\n%s", a.command, got, logs)
			}
		}
	}
}
