package harness

import (
	"context"
	"io"
	"net/http"
)

// Get returns the body of a route of an instance, and whether that has answered in full with status 200. One that has
// only just been started does not, so callers poll. The token may be empty.
func Get(ctx context.Context, address, path, token string) (body []byte, answered bool) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+path, nil)
	if err != nil {
		return nil, false
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, false
	}
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	return body, err == nil && response.StatusCode == http.StatusOK
}
