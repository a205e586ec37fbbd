package web

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/live"
)

var (
	loopback   = netip.MustParseAddr("127.0.0.1")
	everywhere = netip.IPv6Unspecified()

	openRoutes    = []string{"/healthz", "/readyz", "/metrics"}
	privateRoutes = []string{"/", "/page/main.js", "/v1/status", "/v1/scale", "/v1/state/step?key=k", "/debug/pprof/", "/debug/pprof/heap", "/unknown"}
)

// call sends a request to the routes of an instance that has not started. headers are names and values in turn.
func call(access Access, r *http.Request, headers ...string) *httptest.ResponseRecorder {
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "up 1\n") })
	w := httptest.NewRecorder()
	Handler(&live.Board{}, metrics, access).ServeHTTP(w, r)
	return w
}

func local(path string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.Host = "localhost:8090"
	return r
}

func expectRefusal(t *testing.T, what string, w *httptest.ResponseRecorder, status int, fix string) {
	t.Helper()
	var body struct{ Error string }
	if err := json.Unmarshal(w.Body.Bytes(), &body); err != nil || w.Code != status || !strings.Contains(body.Error, fix) {
		t.Errorf("%s: got %d %.200q, want %d and an error with %q", what, w.Code, w.Body, status, fix)
	}
}

func expectAdmitted(t *testing.T, what string, w *httptest.ResponseRecorder) {
	t.Helper()
	if w.Code == http.StatusUnauthorized || w.Code == http.StatusForbidden {
		t.Errorf("%s: refused with %d %s", what, w.Code, w.Body)
	}
}

func TestTokenGuardsAllButProbesAndMetrics(t *testing.T) {
	const token = "open:sesame"
	basic := func(login string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(login)) }
	for _, bound := range []netip.Addr{loopback, everywhere, netip.MustParseAddr("192.0.2.7")} {
		access := Access{Bound: bound, Token: token}
		for _, path := range openRoutes {
			expectAdmitted(t, path, call(access, local(path)))
		}
		for _, path := range privateRoutes {
			for _, right := range []string{"Bearer " + token, "bearer  " + token, basic("anyone:" + token), basic(":" + token)} {
				expectAdmitted(t, path, call(access, local(path), "Authorization", right))
			}
			for _, wrong := range []string{"", "Bearer", "Bearer open", "Bearer " + token + "s", token, basic(token), basic("weir:"), "Digest " + token} {
				w := call(access, local(path), "Authorization", wrong)
				expectRefusal(t, path+" with "+wrong, w, http.StatusUnauthorized, "--http-token")
				if !strings.HasPrefix(w.Header().Get("WWW-Authenticate"), "Basic ") || strings.Contains(w.Body.String(), token) {
					t.Errorf("%s: want a browser's prompt and no token, got %v %s", path, w.Header(), w.Body)
				}
			}
		}
		expectRefusal(t, "token in the URL", call(access, local("/v1/status?token="+token)), http.StatusUnauthorized, "Bearer")
	}
}

func TestWithoutATokenOnlyLoopbackShowsData(t *testing.T) {
	for _, path := range openRoutes {
		r := local(path)
		r.Host = "192.0.2.7:8090"
		expectAdmitted(t, path, call(Access{Bound: everywhere}, r))
	}
	for _, path := range privateRoutes {
		expectAdmitted(t, path, call(Access{Bound: loopback}, local(path)))
		r := local(path)
		r.RemoteAddr = "127.0.0.1:50000" // as from a proxy on the same machine
		expectRefusal(t, path, call(Access{Bound: everywhere}, r, "Authorization", "Bearer "), http.StatusForbidden, "--http-token")
	}
}

func TestLoopbackRefusesAForeignHost(t *testing.T) {
	access := Access{Bound: loopback, Names: []string{"", "Weir-0.example:9000"}}
	for host, own := range map[string]bool{
		"localhost": true, "LOCALHOST.:1": true, "127.0.0.1:8090": true, "127.0.0.2": true, "[::1]:8090": true, "[::1]": true,
		"weir-0.example:9000": true, "weir-0.example": true,
		"": false, ":8090": false, "other.example:8090": false, "localhost.example": false, "127.0.0.1.example": false,
		"192.0.2.7:8090": false, "0.0.0.0:8090": false, "a.weir-0.example": false,
	} {
		for _, path := range append(privateRoutes, openRoutes...) {
			r := local(path)
			r.Host = host
			if w := call(access, r, "X-Forwarded-Host", "localhost"); own {
				expectAdmitted(t, host+path, w)
			} else {
				expectRefusal(t, host+path, w, http.StatusForbidden, "--advertise")
			}
		}
	}
}

func TestAnotherSiteMayOnlyLink(t *testing.T) {
	access := Access{Bound: loopback}
	w := call(access, local("/debug/pprof/profile"), "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "image")
	expectRefusal(t, "an image", w, http.StatusForbidden, "another site")
	expectAdmitted(t, "a link", call(access, local("/"), "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document"))
}

func TestWrongRequestsAreToldTheFix(t *testing.T) {
	access := Access{Bound: loopback}
	post := local("/v1/status")
	withBody := local("/healthz")
	chunked := local("/healthz")
	post.Method = http.MethodPost
	withBody.ContentLength = 1
	chunked.ContentLength = -1
	expectRefusal(t, "POST", call(access, post), http.StatusMethodNotAllowed, "use GET")
	expectRefusal(t, "a body", call(access, withBody), http.StatusRequestEntityTooLarge, "send none")
	expectRefusal(t, "a chunked body", call(access, chunked), http.StatusRequestEntityTooLarge, "send none")
	expectRefusal(t, "a long URL", call(access, local("/healthz?"+strings.Repeat("a", maxURL))), http.StatusRequestURITooLong, "8192")
	for _, path := range []string{"/v2/status", "/page/none.js", "/page/", "/v1/state", "/v1/state?key=k"} {
		expectRefusal(t, path, call(access, local(path)), http.StatusNotFound, "/v1/state/STEP")
	}
	expectRefusal(t, "cmdline", call(access, local("/debug/pprof/cmdline")), http.StatusNotFound, "heap")
	if w := call(access, local("/debug/pprof")); !strings.HasPrefix(w.Body.String(), "Profiles at") {
		t.Errorf("without its last slash, the list of profiles is %d %s", w.Code, w.Body)
	}
	for _, query := range []string{"profile?seconds=61", "profile?seconds=0", "trace?seconds=x", "trace?seconds=-1", "heap?seconds=5", "heap?debug=3"} {
		expectRefusal(t, query, call(access, local("/debug/pprof/"+query)), http.StatusBadRequest, "seconds")
	}
}

func TestEveryAnswerForbidsFramesAndSniffing(t *testing.T) {
	for _, access := range []Access{{Bound: loopback}, {Bound: everywhere}} {
		for _, path := range append(privateRoutes, openRoutes...) {
			header := call(access, local(path)).Header()
			csp := header.Get("Content-Security-Policy")
			if !strings.HasPrefix(csp, "default-src 'none'") || !strings.Contains(csp, "frame-ancestors 'none'") ||
				strings.Contains(csp, "unsafe") || header.Get("X-Content-Type-Options") != "nosniff" || header.Get("Content-Type") == "" {
				t.Errorf("%s has the headers %v", path, header)
			}
		}
	}
}

func TestALoginToKafkaClosesPrivateRoutesOnLoopback(t *testing.T) {
	closed := Access{Bound: loopback, LoggedIn: true}
	withToken := Access{Bound: loopback, LoggedIn: true, Token: "sesame"}
	for _, path := range append([]string{peerPath}, privateRoutes...) {
		expectRefusal(t, path, call(closed, local(path)), http.StatusForbidden, "logs in to Kafka and has no token; start it with --http-token")
		expectAdmitted(t, path, call(withToken, local(path), "Authorization", "Bearer sesame"))
	}
	for _, path := range openRoutes {
		expectAdmitted(t, path, call(closed, local(path)))
	}
}
