//go:build integration

package integration

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/harness"
)

func (j *job) promtool(input string, args ...string) {
	j.t.Helper()
	cmd := exec.CommandContext(j.ctx, "promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		j.t.Fatalf("promtool %s (of the Debian package prometheus): %v\n%s", strings.Join(args, " "), err, output)
	}
}

func (j *job) scrape(address string) (string, error) {
	request, err := http.NewRequestWithContext(j.ctx, http.MethodGet, "http://"+address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestMetricsAndAlertsPassPromtool(t *testing.T) {
	t.Parallel()
	j := newJob(t, "metrics.yaml", "-events", "-counts")
	alerts := filepath.Join("..", "configs", "deploy", "alerts.yaml")
	j.promtool("", "check", "rules", "--lint-fatal", alerts)
	j.promtool("", "test", "rules", filepath.Join(filepath.Dir(alerts), "alerts_test.yaml"))

	address, err := harness.FreeAddress()
	j.must(err)
	j.must(j.kcat("-events", []string{`{"kind":"a"}`, `{"kind":"b"}`, `not JSON`}))
	p := j.start(j.instance("a"), "--http", address)
	j.awaitInput("-events", p)
	var text string
	j.must(harness.Until(j.ctx, "the metrics to count the input", func() (bool, error) {
		text, err = j.scrape(address)
		return strings.Contains(text, `weir_records_in_total{kind="source",step="events",topology="`+j.name+`"} 3`), err
	}))
	j.promtool(text, "check", "metrics")

	for _, file := range []string{alerts, filepath.Join("..", "docs", "monitoring.md")} {
		content, err := os.ReadFile(file)
		j.must(err)
		for _, name := range regexp.MustCompile(`\bweir_\w+`).FindAllString(string(content), -1) {
			// Nothing is skipped where there are dead letters.
			if !regexp.MustCompile(`\n(# TYPE )?`+name+`\b`).MatchString(text) && name != "weir_records_skipped_total" {
				t.Errorf("%s names %s, which is not among the metrics", file, name)
			}
		}
	}
	j.terminate(p)
}
