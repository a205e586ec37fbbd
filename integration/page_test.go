//go:build integration

package integration

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/weirstream/weir/internal/harness"
	"github.com/weirstream/weir/internal/live"
)

// pageMarkup makes an element of its own wherever it is parsed, be it as content or inside an attribute.
const pageMarkup = `'><img class=made src=x>`

func TestStatusPage(t *testing.T) {
	t.Parallel()
	const token = stateToken
	j := newJob(t, "page.yaml", "-words")
	b := openBrowser(j)
	first, address := j.serve(binary, "a", "--instance", "first")
	second := j.start(j.instance("b"), "--instance", "second")
	j.awaitStatus(first, "an answer", func(*live.Snapshot) bool { return true })
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate("http://anyone:"+token+"@"+address+"/"))

	b.await(`text("#condition") + text("#topology")`, "running"+j.name)
	b.await(`text(".node .name")`, "words|parsed|wanted|counts|"+j.name[:12]+"…ounts")
	b.await(`all(".edge.shuffle").length + " " + /\d fused/.test(text(".stage text"))`, "1 true")
	b.await(`text("#instances bdi")`, "first|second")
	b.await(`[...new Set(all("#tasks button").map((cell) => cell.textContent))].sort()`, "A,B")
	b.await(`all(".chart.lag .line, .chart.batch_interval_ms .line").length`, "2")

	// The first instance is to see every record.
	j.terminate(second)
	b.await(`text("#instances bdi")`, "first")
	bad := fmt.Sprintf(`%s|{"word":"w","size":%q}`, pageMarkup, pageMarkup)
	j.must(j.kcat("-words", append(slices.Repeat([]string{`k|{"word":"w","size":"3"}`}, 500), bad), "-K|"))
	b.await(`all(".node .rate").filter((rate) => parseFloat(rate.textContent) > 0).length`, "5")
	b.await(`text(".letter b") + text(".node .dead").replaceAll("|", " ").trim()`, "parsed1 dead")
	b.await(`text(".letter-key")`, pageMarkup)
	b.await(fmt.Sprintf(`[".cause", ".letter pre:last-child"].map((part) => text(part).includes(%q))`, pageMarkup), "true,true")
	b.await(`all(".made").length`, "0")

	b.do(chromedp.EmulateViewport(375, 700))
	const fits = `document.documentElement.scrollWidth <= 375`
	b.await(fits+` && all("#graph svg")[0].clientWidth <= 375`, "true")
	b.expectOnly(address)

	j.terminate(first)
	b.await(`text("#condition") + " " + all("#alert")[0].hidden`, "not answering false")
	if log, err := first.Log(); err != nil || strings.Contains(string(log), token) {
		t.Errorf("the log has the token, or cannot be read: %v", err)
	}

	large, err := os.ReadFile(filepath.Join("testdata", "page_large.js"))
	j.must(err)
	b.await(fmt.Sprintf("await (%s)(%q)", strings.TrimSuffix(strings.TrimSpace(string(large)), ";"), pageMarkup), "202 nodes, 40 stages, 1000 tasks, 0 overlaps")
	b.await(`all(".made").length + " " + (`+fits+`)`, "0 true")
}

// A browser is one tab of headless Chromium. Its methods fail the test on any error.
type browser struct {
	j   *job
	ctx context.Context

	mutex            sync.Mutex
	requests, faults []string
}

func openBrowser(j *job) *browser {
	j.t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		j.t.Fatalf("the status page is tested in Chromium, so install it: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, end := chromedp.NewExecAllocator(j.ctx, options...)
	j.t.Cleanup(end)
	b := &browser{j: j}
	b.ctx, end = chromedp.NewContext(ctx, chromedp.WithListener(b.note))
	j.t.Cleanup(end)
	return b
}

func (b *browser) note(event any) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, e.ExceptionDetails.Text+" "+e.ExceptionDetails.Exception.Description)
	case *cdplog.EventEntryAdded: // such as a breach of the content security policy
		if e.Entry.Level == cdplog.EntryLevelError {
			b.faults = append(b.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.j.t.Helper()
	b.j.must(chromedp.Do(b.ctx, actions...))
}

// await waits until a JavaScript expression, which may call all and text with a selector, has this value as a string.
func (b *browser) await(expression, want string) {
	b.j.t.Helper()
	script := `(async () => {
		const all = (selector) => [...document.querySelectorAll(selector)];
		const text = (selector) => all(selector).map((element) => element.textContent).join("|");
		return String(` + expression + `);
	})()`
	ctx, cancel := context.WithTimeout(b.ctx, 40*time.Second)
	defer cancel()
	var got string
	err := harness.Until(ctx, fmt.Sprintf("%.200s to be %q", expression, want), func() (bool, error) {
		value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](script, chromedp.EvalAwaitPromise))
		if err == nil {
			got = value
		}
		return got == want, err
	})
	if err != nil {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.j.t.Fatalf("%v; it is %q, and the browser reported %q", err, got, b.faults)
	}
}

// expectOnly wants no fault so far, and no request but to this address.
func (b *browser) expectOnly(address string) {
	b.j.t.Helper()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if len(b.faults) > 0 || !slices.Contains(b.requests, "http://"+address+"/v1/status") {
		b.j.t.Errorf("the browser reported %q after asking for %q", b.faults, b.requests)
	}
	for _, request := range b.requests {
		if parsed, err := url.Parse(request); err != nil || parsed.Host != address {
			b.j.t.Errorf("the page asked for %s", request)
		}
	}
}
