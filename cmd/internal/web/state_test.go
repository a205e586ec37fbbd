package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/live"
)

// relay passes every query to one address, and answers every part with a description of it.
type relay struct {
	address string
	refusal error
}

func (k relay) Query(ctx context.Context, q live.Query, forward live.Forward) (live.Answer, error) {
	finds, err := forward(ctx, k.address, live.Part{Query: q, Owner: "job/b", Tasks: []int32{0, 12}})
	if err != nil {
		return live.Answer{}, err
	}
	return live.Answer{Rows: finds[0].Rows, Single: q.Step == "single", Truncated: q.Step == "long"}, nil
}

func (k relay) Read(_ context.Context, p live.Part) ([]live.Find, error) {
	row := fmt.Appendf(nil, `{"<": 1.50, "of": "%s %v %x %t"}`, p.Owner, p.Tasks, p.Key, p.Key != nil)
	return []live.Find{{Rows: [][]byte{row}}}, k.refusal
}

func stateHandler(k live.Querier, token string) http.Handler {
	board := &live.Board{}
	board.State.Offer(k)
	return Handler(board, http.NotFoundHandler(), Access{Bound: loopback, Token: token})
}

// askThrough sends a query to an instance with the token "t", which passes it to owner.
func askThrough(t *testing.T, owner http.Handler, path string) *httptest.ResponseRecorder {
	server := httptest.NewServer(owner)
	defer server.Close()
	w := httptest.NewRecorder()
	r := local(path)
	r.Header.Set("Authorization", "Bearer t")
	stateHandler(relay{address: server.Listener.Addr().String()}, "t").ServeHTTP(w, r.WithContext(t.Context()))
	return w
}

func TestStateComesFromItsOwnerByteForByte(t *testing.T) {
	long := strings.Repeat("[", maxURL-100)
	for path, want := range map[string]string{
		"single?key=a":                           `{"<": 1.50, "of": "job/b [0 12] 61 true"}`,
		"single?key=":                            `{"<": 1.50, "of": "job/b [0 12]  true"}`,
		"single":                                 `{"<": 1.50, "of": "job/b [0 12]  false"}`,
		"many?key=" + url.QueryEscape("\xff\n&"): `[{"<": 1.50, "of": "job/b [0 12] ff0a26 true"}]`,
		"long?key=" + long:                       fmt.Sprintf(`[{"<": 1.50, "of": "job/b [0 12] %x true"}]`, long),
	} {
		w := askThrough(t, stateHandler(relay{}, "t"), "/v1/state/"+path)
		if truncated := w.Header().Get("Weir-Truncated") == "true"; w.Body.String() != want+"\n" || truncated != strings.HasPrefix(path, "long") {
			t.Errorf("%.40s: got %d %.200s, truncated %t; want %.200s", path, w.Code, w.Body, truncated, want)
		}
	}
}

func TestStateRefusalsNameTheirCause(t *testing.T) {
	const path = "/v1/state/s?key=k"
	owner := stateHandler(relay{}, "t")
	expectRefusal(t, "bad escape", askThrough(t, owner, "/v1/state/s?key=100%"), http.StatusBadRequest, "percent-encode")
	expectRefusal(t, "two keys", askThrough(t, owner, path+"&key=l"), http.StatusBadRequest, "one at a time")
	expectRefusal(t, "no tasks", askThrough(t, owner, peerPath), http.StatusBadRequest, "use /v1/state")
	expectRefusal(t, "another token", askThrough(t, stateHandler(relay{}, "u"), path), http.StatusBadGateway, "the same --http-token")
	expectRefusal(t, "not weir", askThrough(t, http.NotFoundHandler(), path), http.StatusBadGateway, "--advertise")
	expectRefusal(t, "not started", call(Access{Bound: loopback}, local(path)), http.StatusServiceUnavailable, "starting")
	expectRefusal(t, "a part without the token", call(Access{Bound: loopback, Token: "t"}, local(peerPath)), http.StatusUnauthorized, "token")

	w := askThrough(t, stateHandler(relay{refusal: live.Refuse(live.Unavailable, "it is restoring")}, "t"), path)
	expectRefusal(t, "restoring", w, http.StatusServiceUnavailable, "it is restoring")
	if w.Header().Get("Retry-After") == "" {
		t.Error("a 503 has no Retry-After")
	}
}

func TestForwardingFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	w := askThrough(t, http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect), "/v1/state/s?key=k")
	expectRefusal(t, "a redirect", w, http.StatusBadGateway, "307")
}
