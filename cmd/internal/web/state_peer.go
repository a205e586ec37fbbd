package web

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/live"
)

// Two versions of weir speak this during a deploy, so it may only be added to.
const (
	peerPath = "/peer/v1/state"
	// keyHeader has "=" and the key in base64, or is absent for no key. Spelled anew, a key might not fit in the URL.
	keyHeader = "Weir-Key"
	// maxPeerBytes is above what the readings of one key can come to, in base64.
	maxPeerBytes = 64 << 20
)

type peerReply struct {
	Finds []live.Find `json:"finds"`
	Error string      `json:"error,omitempty"`
}

// peers passes parts of queries to their owners.
type peers struct {
	// A bare Transport follows no redirect and takes no proxy from the environment, so the token goes only to an
	// address that a member of the group has given.
	transport *http.Transport
	token     string
}

func newPeers(token string) peers {
	return peers{&http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: idleTime / 2, DisableCompression: true}, token}
}

func (p peers) forward(ctx context.Context, address string, part live.Part) ([]live.Find, error) {
	tasks := make([]string, len(part.Tasks))
	for i, n := range part.Tasks {
		tasks[i] = strconv.Itoa(int(n))
	}
	values := url.Values{"step": {part.Step}, "owner": {part.Owner}, "tasks": {strings.Join(tasks, ".")}}
	target := url.URL{Scheme: "http", Host: address, Path: peerPath, RawQuery: values.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, live.Refuse(live.Unreachable, "that is no address; correct its --advertise")
	}
	if part.Key != nil {
		request.Header.Set(keyHeader, "="+base64.StdEncoding.EncodeToString(part.Key))
	}
	if p.token != "" {
		request.Header.Set("Authorization", "Bearer "+p.token)
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return nil, live.Refuse(live.Unavailable, "%v; if that lasts, check its --http and --advertise", err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPeerBytes))
	if err != nil {
		return nil, live.Refuse(live.Unavailable, "reading its answer: %v", err)
	}
	return readReply(response.StatusCode, body)
}

func readReply(status int, body []byte) ([]live.Find, error) {
	var reply peerReply
	switch err := json.Unmarshal(body, &reply); {
	case err != nil || status != http.StatusOK && reply.Error == "":
		return nil, live.Refuse(live.Unreachable, "the answer, with status %d, is not weir's; check its --advertise", status)
	case status == http.StatusOK:
		return reply.Finds, nil
	case status == http.StatusServiceUnavailable:
		return nil, live.Refuse(live.Unavailable, "%.1000s", reply.Error)
	case status == http.StatusInternalServerError:
		return nil, live.Refuse(live.Damaged, "%.1000s", reply.Error)
	case status == http.StatusUnauthorized:
		return nil, live.Refuse(live.Unreachable, "it refuses this instance's token; give all instances the same --http-token")
	}
	return nil, live.Refuse(live.Unreachable, "it refuses with status %d: %.1000s", status, reply.Error)
}

func readPart(w http.ResponseWriter, r *http.Request, querier live.Querier) (err error) {
	values := r.URL.Query()
	part := live.Part{Query: live.Query{Step: values.Get("step")}, Owner: values.Get("owner")}
	if key, given := strings.CutPrefix(r.Header.Get(keyHeader), "="); given {
		part.Key, err = base64.StdEncoding.AppendDecode([]byte{}, []byte(key))
		if err != nil {
			return live.Refuse(live.Malformed, "cannot read %s; this route is for instances, so use /v1/state", keyHeader)
		}
	}
	for text := range strings.SplitSeq(values.Get("tasks"), ".") {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return live.Refuse(live.Malformed, "cannot read the tasks; this route is for instances, so use /v1/state")
		}
		part.Tasks = append(part.Tasks, int32(n))
	}
	finds, err := querier.Read(r.Context(), part)
	if err == nil {
		answer(w, http.StatusOK, peerReply{Finds: finds})
	}
	return err
}
