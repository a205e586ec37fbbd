package web

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/live"
)

func TestServerAnswersUntilStopped(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stop := Serve(listener, Handler(&live.Board{}, http.NotFoundHandler(), Access{Bound: loopback}), slog.New(slog.DiscardHandler))
	status := func(path string, padding int) int {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+listener.Addr().String()+path, nil)
		r.Header.Set("Padding", strings.Repeat("a", padding))
		answer, err := http.DefaultClient.Do(r)
		if err != nil {
			return 0
		}
		defer answer.Body.Close()
		return answer.StatusCode
	}
	got := []int{status("/healthz", maxHeader/2), status("/readyz", 0), status("/v1/status", 0), status("/", 0), status("/healthz", 2*maxHeader)}
	stop()
	if got, want := append(got, status("/healthz", 0)), []int{200, 503, 200, 200, 431, 0}; !slices.Equal(got, want) {
		t.Errorf("the statuses are %v, want %v", got, want)
	}
}

func TestEveryWaitForAClientIsBounded(t *testing.T) {
	if s := newServer(nil, slog.New(slog.DiscardHandler)); min(s.ReadTimeout, s.WriteTimeout, s.IdleTimeout) <= 0 {
		t.Errorf("the timeouts are %s, %s and %s", s.ReadTimeout, s.WriteTimeout, s.IdleTimeout)
	}
}

type fakeConn struct {
	net.Conn
	closed bool
}

func (c *fakeConn) Close() error {
	c.closed = true
	return nil
}

func TestANewConnectionDisplacesTheLongestSilent(t *testing.T) {
	s := newConnectionLimit(3)
	var conns [7]fakeConn
	step := func(state http.ConnState, which []int, wantClosed ...int) {
		t.Helper()
		for _, i := range which {
			s.track(&conns[i], state)
		}
		for i := range conns {
			if conns[i].closed != slices.Contains(wantClosed, i) {
				t.Fatalf("after %v became %s, connection %d has closed = %t", which, state, i, conns[i].closed)
			}
		}
	}
	step(http.StateNew, []int{0, 1, 2})
	step(http.StateActive, []int{0})
	step(http.StateNew, []int{3}, 1)
	step(http.StateActive, []int{1, 2, 3}, 1)
	step(http.StateNew, []int{4}, 1, 4) // all three are being answered
	step(http.StateIdle, []int{3, 0}, 1, 4)
	step(http.StateNew, []int{5}, 1, 4, 3)
	step(http.StateClosed, []int{2}, 1, 4, 3)
	step(http.StateNew, []int{6}, 1, 4, 3)
}

func TestProfiles(t *testing.T) {
	access := Access{Bound: loopback}
	left, leave := context.WithCancel(t.Context())
	leave() // a client that leaves ends its profile
	for path, start := range map[string]string{
		"profile?seconds=60": "\x1f\x8b", "trace?seconds=60": "go 1.", "heap": "\x1f\x8b", "goroutine?debug=1": "goroutine profile", "": "Profiles",
	} {
		if w := call(access, local("/debug/pprof/"+path).WithContext(left)); w.Code != http.StatusOK || !bytes.HasPrefix(w.Body.Bytes(), []byte(start)) {
			t.Errorf("%s: got %d %.20q, want 200 %q", path, w.Code, w.Body, start)
		}
	}
	if pprof.StartCPUProfile(io.Discard) == nil {
		defer pprof.StopCPUProfile()
	}
	expectRefusal(t, "a second profile", call(access, local("/debug/pprof/profile")), http.StatusConflict, "--cpu-profile")
}
