//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/harness"
)

const secureWords = 20

// secureJob counts words on the secured broker. Of job's methods, it can use only those that leave the cluster alone.
type secureJob struct {
	*job
	*secured
}

func (s *secured) newJob(t *testing.T, acls []acl) secureJob {
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Second)
	t.Cleanup(cancel)
	j := secureJob{&job{t: t, ctx: ctx, name: harness.UniqueName("test"), dir: t.TempDir()}, s}
	j.must(s.CreateTopics(ctx, 2, j.name+"-words"))
	for _, a := range acls {
		s.change(j.job, a, true)
	}
	j.feed()
	return j
}

// feed writes each word once, and one record that is not JSON.
func (j secureJob) feed() {
	client, err := j.Client(kgo.DefaultProduceTopic(j.name + "-words"))
	j.must(err)
	defer client.Close()
	records := []*kgo.Record{kgo.StringRecord("not JSON")}
	for i := range secureWords {
		records = append(records, kgo.KeyStringRecord(word(i), wordLine(i)))
	}
	j.must(client.ProduceSync(j.ctx, records...).FirstErr())
}

func (s *secured) on(listener string, flags ...string) []string {
	return append([]string{"--brokers", s.listeners[listener], "--tls-ca", s.file("ca.crt")}, flags...)
}

func login(mechanism, password string) []string {
	return []string{"--sasl-mechanism", mechanism, "--sasl-user", "weir", "--sasl-password", password}
}

func (s *secured) scram() []string { return s.on("SCRAM", login("SCRAM-SHA-512", password)...) }

// weir starts a command, and at the end of the test searches all that it printed for secrets.
func (j secureJob) weir(command string, flags ...string) *harness.Process {
	cmd := exec.Command(binary, append([]string{command, "testdata/counts.yaml"}, flags...)...)
	cmd.Env = append(os.Environ(), "RUN="+j.name, "WEIR_HTTP=off", "WEIR_LOG_LEVEL=debug", "WEIR_STATE_DIR="+j.t.TempDir(),
		"WEIR_GROUP_TIMEOUT=3s", "WEIR_BATCH_INTERVAL=50ms")
	p, err := harness.Start(cmd, j.job.dir)
	j.must(err)
	j.t.Cleanup(func() {
		p.Kill()
		log, err := p.Log()
		if text := string(log); err != nil || strings.Contains(text, secretMark) || strings.Contains(text, tokenMark) || strings.Contains(text, "PRIVATE") {
			j.t.Errorf("a secret is in the output (or %v)", err)
		}
		if j.t.Failed() {
			j.t.Logf("output of weir %s:\n%s", command, p.Tail())
		}
	})
	return p
}

// wantRefusal wants exit status 1, and one line beside the log, which holds the cause.
func (j secureJob) wantRefusal(p *harness.Process, cause string) {
	j.t.Helper()
	ctx, cancel := context.WithTimeout(j.ctx, time.Minute)
	defer cancel()
	status, err := p.Wait(ctx)
	j.must(err)
	lines := slices.DeleteFunc(strings.Split(p.Tail(), "\n"), func(line string) bool { return strings.HasPrefix(line, "time=") })
	if status != 1 || len(lines) != 1 || !strings.Contains(lines[0], cause) {
		j.t.Errorf("exit status %d after %q; want 1, and one line with %q", status, lines, cause)
	}
	j.t.Log(lines)
}

func (j secureJob) wantDenial(p *harness.Process, a acl) {
	j.t.Helper()
	j.wantRefusal(p, fmt.Sprintf("grant %s on the %s %s", a.operation, a.resource, a.nameIn(j.job)))
}

func (j secureJob) awaitInput(p *harness.Process) {
	ctx, cancel := p.WhileRunning(j.ctx)
	defer cancel()
	ends, err := j.Ends(ctx, j.name+"-words")
	j.must(err)
	j.must(j.AwaitCommitted(ctx, j.name, ends))
}

func (j secureJob) wantResults(feeds int) {
	counts, letters := map[string]int{}, 0
	j.must(j.ReadAll(j.ctx, j.name+".dead-letters", func(*kgo.Record) { letters++ }))
	j.must(j.ReadAll(j.ctx, j.name+"-counts", func(r *kgo.Record) {
		var update struct{ Seen int }
		j.must(json.Unmarshal(r.Value, &update))
		counts[string(r.Key)] = update.Seen
	}))
	for i := range secureWords {
		if counts[word(i)] != feeds || letters != feeds || len(counts) != secureWords {
			j.t.Fatalf("got %d dead letters and the counts %v; want %d of each", letters, counts, feeds)
		}
	}
}

func TestSecuredCluster(t *testing.T) {
	s, acls := startSecured(t), documentedACLs(t, "run")
	run := func(name string, granted []acl, test func(secureJob)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(s.newJob(t, granted))
		})
	}
	run("the documented ACLs are enough", acls, survivesACrash)
	run("logins", acls, triesEachLogin)
	run("tokens are renewed", acls, renewsTokens)
	run("status", acls, needsLessForStatus)
	run("check and reset", acls, checksAndResets)
	run("reshard", nil, reshards)
	run("a produce quota", nil, keepsWithinAQuota)
	for i, a := range acls {
		run(fmt.Sprint("without ", a), slices.Delete(slices.Clone(acls), i, i+1), func(j secureJob) {
			j.wantDenial(j.weir("run", j.scram()...), a)
		})
	}
	run("ACLs that go while it runs", acls, losesACLs)
}

// wantClosedToLocalUsers takes the address on loopback of an instance that has logged in, and has no token.
func (j secureJob) wantClosedToLocalUsers(address string) {
	for path, want := range map[string]int{"/v1/status": http.StatusForbidden, "/healthz": http.StatusOK} {
		request, err := http.NewRequestWithContext(j.ctx, http.MethodGet, "http://"+address+path, nil)
		j.must(err)
		response, err := http.DefaultClient.Do(request)
		j.must(err)
		j.must(response.Body.Close())
		if response.StatusCode != want {
			j.t.Errorf("%s answers %d, want %d", path, response.StatusCode, want)
		}
	}
}

func survivesACrash(j secureJob) {
	address, err := harness.FreeAddress()
	j.must(err)
	first := j.weir("run", append(j.scram(), "--http", address)...)
	j.awaitInput(first)
	j.wantClosedToLocalUsers(address)
	j.feed()
	j.kill(first)

	// What a dead instance leaves behind, with a timeout that only fencing can beat.
	ghost, err := j.Client(kgo.TransactionalID(j.name+".weir.ghost"), kgo.TransactionTimeout(10*time.Minute))
	j.must(err)
	defer ghost.Close()
	j.must(ghost.BeginTransaction())
	j.must(ghost.ProduceSync(j.ctx, &kgo.Record{Topic: j.name + "-counts", Key: []byte("ghost"), Value: []byte("{}")}).FirstErr())

	// The topics are there by now, and the manual says that Create is then not needed.
	for _, a := range documentedACLs(j.t, "run") {
		if a.operation == "Create" {
			j.change(j.job, a, false)
		}
	}
	heir := j.weir("run", j.scram()...)
	j.awaitInput(heir)
	j.must(harness.Until(j.ctx, "the shuffle to be purged", func() (bool, error) {
		starts, err := j.Admin.ListStartOffsets(j.ctx, j.name+".counts.shuffle")
		return starts[j.name+".counts.shuffle"][0].Offset > 0, err
	}))
	j.awaitSuccess(j.weir("status", j.scram()...))
	j.terminate(heir)
	j.feed()
	j.awaitSuccess(j.weir("run", append(j.scram(), "--until-end")...))
	j.wantResults(3)
}

func triesEachLogin(j secureJob) {
	tokenFile, passwordFile := j.file("token"), j.file("password")
	j.must(os.WriteFile(tokenFile, []byte(token(time.Hour)+"\n"), 0o600))
	j.must(os.WriteFile(passwordFile, []byte("\ufeff"+password+"\r\n"), 0o600))
	j.awaitSuccess(j.weir("run", j.on("MUTUAL", "--tls-cert", j.file("weir.crt"), "--tls-key", j.file("weir.key"), "--until-end")...))
	j.wantResults(1)
	j.awaitSuccess(j.weir("status", j.on("SCRAM", "--sasl-mechanism", "scram-sha-256", "--sasl-user", "weir", "--sasl-password-file", passwordFile)...))
	j.awaitSuccess(j.weir("status", j.on("OTHER", login("Plain", password)...)...))
	j.awaitSuccess(j.weir("status", j.on("OTHER", "--sasl-mechanism", "oauthbearer", "--sasl-token-file", tokenFile)...))

	started := map[*harness.Process]string{}
	refused := func(cause string, flags ...string) { started[j.weir("run", flags...)] = cause }
	refused("password is wrong", j.on("SCRAM", login("SCRAM-SHA-512", "wrong-"+secretMark)...)...)
	refused("password is wrong", j.on("OTHER", login("PLAIN", "wrong-"+secretMark)...)...)
	refused("token is invalid or expired", j.on("OTHER", "--sasl-mechanism", "OAUTHBEARER", "--sasl-token", token(-time.Hour))...)
	refused("do not offer this SASL mechanism", j.on("SCRAM", login("PLAIN", password)...)...)
	refused("take no SASL", append(login("PLAIN", password), "--brokers", j.Brokers)...)
	refused("unknown authority", append(j.scram(), "--tls-ca", j.file("other-ca.crt"))...)
	refused("wanted to match localhost", "--tls-ca", j.file("ca.crt"), "--brokers", strings.Replace(j.listeners["SCRAM"], "127.0.0.1", "localhost", 1))
	refused("client certificate", j.on("MUTUAL")...)
	refused("client certificate", j.on("MUTUAL", "--tls-cert", j.file("stranger.pem"), "--tls-key", j.file("stranger.pem"))...)
	refused("SASL is required", j.on("SCRAM")...)
	refused("add --tls", "--brokers", j.listeners["SCRAM"])
	refused("leave out --tls", "--brokers", j.Brokers, "--tls")
	for p, cause := range started {
		j.wantRefusal(p, cause)
	}
}

// renewsTokens runs past the end of its first tokens and sessions, and through an outage of the token URL.
func renewsTokens(j secureJob) {
	const life = 5 * time.Second
	var failWith, failed, lastIssued atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, secret, _ := r.BasicAuth()
		if status := failWith.Load(); status != 0 || secret != password {
			failed.Add(1)
			w.WriteHeader(max(int(status), http.StatusBadRequest))
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s"}`, secret)
			return
		}
		lastIssued.Store(time.Now().UnixNano())
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":%d}`, token(life), life/time.Second)
	}))
	defer server.Close()
	p := j.weir("run", j.on("OTHER", "--sasl-mechanism", "OAUTHBEARER", "--sasl-token-url", server.URL, "--sasl-client-id", "weir", "--sasl-client-secret", password)...)
	j.awaitInput(p)
	ctx, cancel := p.WhileRunning(j.ctx)
	defer cancel()
	expired := time.Now().Add(life).UnixNano()
	j.must(harness.Until(ctx, "a login after the first tokens have expired", func() (bool, error) { return lastIssued.Load() > expired, nil }))
	j.feed()
	j.awaitInput(p)

	failWith.Store(http.StatusServiceUnavailable)
	j.must(harness.Until(ctx, "weir to meet the outage", func() (bool, error) { return failed.Load() > 10, nil }))
	failWith.Store(0)
	j.feed()
	j.awaitInput(p)

	failWith.Store(http.StatusUnauthorized)
	j.wantRefusal(p, "refused with status 401 (invalid_client)")
	failWith.Store(0)
	j.awaitSuccess(j.weir("run", append(j.scram(), "--until-end")...))
	j.wantResults(3)
}

func needsLessForStatus(j secureJob) {
	j.awaitSuccess(j.weir("run", append(j.scram(), "--until-end")...))
	for _, a := range documentedACLs(j.t, "run") {
		j.change(j.job, a, false)
	}
	acls := documentedACLs(j.t, "status")
	for _, a := range acls {
		j.change(j.job, a, true)
	}
	j.awaitSuccess(j.weir("status", j.scram()...))
	for _, a := range acls {
		j.change(j.job, a, false)
		j.wantDenial(j.weir("status", j.scram()...), a)
		j.change(j.job, a, true)
	}
}

// losesACLs reaches the requests that a start without the ACL never gets to: fetches, writes, heartbeats and commits.
func losesACLs(j secureJob) {
	feeds := 1
	for _, a := range []acl{
		{"topic", "SOURCE", "literal", "Read"}, {"topic", "SINK", "literal", "Write"},
		{"group", "NAME", "literal", "Read"}, {"transactional id", "NAME.", "prefixed", "Write"},
	} {
		// With Describe left, only the request that needs more can fail.
		j.change(j.job, acl{a.resource, a.name, a.pattern, "Describe"}, true)
		j.feed()
		p := j.weir("run", j.scram()...)
		j.awaitInput(p)
		j.change(j.job, a, false)
		j.feed()
		j.wantDenial(p, a)
		j.change(j.job, a, true)
		feeds += 2
	}
	j.awaitSuccess(j.weir("run", append(j.scram(), "--until-end")...))
	j.wantResults(feeds)
}
