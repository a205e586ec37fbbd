package web

import (
	"embed"
	"encoding/json"
	"net/http"
	"path"

	"github.com/weirstream/weir/internal/live"
)

//go:embed page
var page embed.FS

// pageTypes is not left to package mime, which asks the machine. With nosniff, a wrong type stops the page.
var pageTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

var hindrances = map[live.Hindrance]string{
	live.Starting:     "it is reaching the brokers and preparing topics; if that lasts, check --brokers and the log",
	live.LoadingTable: "it is loading a table; wait",
	live.Joining:      "it is joining the group; if that lasts, check the brokers and the log",
	live.Restoring:    "it is restoring the state of its tasks; wait",
	live.WarmingUp:    "it is copying the state of tasks that it will take over; wait",
	live.Leaving:      "it is stopping; use another instance",
}

// Handler returns all routes. One that is added to private asks for the token.
func Handler(board *live.Board, metrics http.Handler, access Access) http.Handler {
	private := http.NewServeMux()
	private.HandleFunc("/", unknown)
	private.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { pageFile(w, r, "index.html") })
	private.HandleFunc("/page/{file}", func(w http.ResponseWriter, r *http.Request) { pageFile(w, r, r.PathValue("file")) })
	private.HandleFunc("/v1/status", func(w http.ResponseWriter, r *http.Request) { answer(w, http.StatusOK, board.Status(r.Context())) })
	private.HandleFunc("/v1/scale", func(w http.ResponseWriter, _ *http.Request) { scale(w, board.Snapshot()) })
	addState(private, &board.State, access.Token)
	private.HandleFunc("/debug/pprof/{name...}", profile)
	// Left to the mux, these two would be redirected, with a body of HTML.
	private.HandleFunc("/v1/state", unknown)
	private.HandleFunc("/debug/pprof", profile)

	all := http.NewServeMux()
	all.Handle("/", access.private(private))
	all.Handle("/metrics", metrics)
	all.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { health(w, board.Snapshot()) })
	all.HandleFunc("/readyz", func(w http.ResponseWriter, _ *http.Request) { readiness(w, board.Snapshot()) })
	return access.screen(all)
}

func health(w http.ResponseWriter, now *live.Snapshot) {
	if !now.Live {
		refuse(w, http.StatusServiceUnavailable, "the instance has stopped; its log says why")
		return
	}
	answer(w, http.StatusOK, map[string]bool{"live": true})
}

func readiness(w http.ResponseWriter, now *live.Snapshot) {
	if !now.Ready {
		answer(w, http.StatusServiceUnavailable, map[string]any{
			"ready": false, "not_ready": now.NotReady, "error": "the instance is not ready: " + hindrances[now.NotReady],
		})
		return
	}
	answer(w, http.StatusOK, map[string]bool{"ready": true})
}

// scale gives no number rather than a guess, since an autoscaler that gets an error leaves the count alone.
func scale(w http.ResponseWriter, now *live.Snapshot) {
	if now.Scale == nil {
		refuse(w, http.StatusServiceUnavailable, "the instance has yet to hear from its group; ask again, or ask another")
		return
	}
	answer(w, http.StatusOK, now.Scale)
}

func pageFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := page.ReadFile("page/" + name)
	if err != nil {
		unknown(w, r)
		return
	}
	w.Header().Set("Content-Type", pageTypes[path.Ext(name)])
	_, _ = w.Write(content) // it fails only when the client has left
}

func unknown(w http.ResponseWriter, _ *http.Request) {
	refuse(w, http.StatusNotFound, "there is no such route; use /, /healthz, /readyz, /metrics, /v1/status, /v1/scale, /v1/state/STEP?key=K or /debug/pprof/")
}

// refuse answers with an error, which gives the cause and then the fix.
func refuse(w http.ResponseWriter, status int, message string) {
	answer(w, status, map[string]string{"error": message})
}

func answer(w http.ResponseWriter, status int, body any) {
	text, err := json.Marshal(body)
	if err != nil {
		refuse(w, http.StatusInternalServerError, "writing the answer: "+err.Error()+"; report this as a fault in weir")
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(text, '\n')) // it fails only when the client has left
}
