package web

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"

	"github.com/weirstream/weir/internal/live"
)

var statusOf = map[live.Cause]int{
	live.Malformed:   http.StatusBadRequest,
	live.Absent:      http.StatusNotFound,
	live.Unavailable: http.StatusServiceUnavailable,
	live.Unreachable: http.StatusBadGateway,
	live.Damaged:     http.StatusInternalServerError,
}

// stateRoute answers a request by a running instance, or returns why it cannot.
type stateRoute func(http.ResponseWriter, *http.Request, live.Querier) error

// addState adds the route for state queries, and the one by which instances pass them on.
func addState(private *http.ServeMux, state *live.State, token string) {
	handle := func(pattern string, route stateRoute) {
		private.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if querier := state.Querier(); querier == nil {
				refuseQuery(w, live.Refuse(live.Unavailable, "the instance is starting; try again"))
			} else if err := route(w, r, querier); err != nil {
				refuseQuery(w, err)
			}
		})
	}
	handle("/v1/state/{step...}", newPeers(token).query)
	handle(peerPath, readPart)
}

func refuseQuery(w http.ResponseWriter, err error) {
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[*live.Refusal](err); ok {
		status = statusOf[refusal.Cause]
	}
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	refuse(w, status, err.Error())
}

func (p peers) query(w http.ResponseWriter, r *http.Request, querier live.Querier) error {
	q := live.Query{Step: r.PathValue("step")}
	switch values, err := url.ParseQuery(r.URL.RawQuery); {
	case err != nil:
		return live.Refuse(live.Malformed, "cannot read the key: %v; percent-encode it", err)
	case len(values["key"]) > 1:
		return live.Refuse(live.Malformed, "there are several keys; ask for one at a time")
	case values.Has("key"):
		q.Key = append([]byte{}, values.Get("key")...)
	}
	found, err := querier.Query(r.Context(), q, p.forward)
	if err != nil {
		return err
	}
	// Rows go out as the step wrote them, which encoding/json would not leave alone.
	body := bytes.Join(found.Rows, []byte{','})
	if !found.Single || len(found.Rows) != 1 {
		body = append(append([]byte{'['}, body...), ']')
	}
	w.Header().Set("Content-Type", "application/json")
	if found.Truncated {
		w.Header().Set("Weir-Truncated", "true")
	}
	_, _ = w.Write(append(body, '\n')) // it fails only when the client has left
	return nil
}
