package cmd

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestTokenURLIsNotFollowedOutOfTLS(t *testing.T) {
	for target, refused := range map[string]bool{"http://login.example/token": true, "https://login.example/token": false, "http://127.0.0.1:1/": false} {
		err := redirectPolicy(false)(httptest.NewRequest(http.MethodPost, target, nil), nil)
		if (err != nil) != refused {
			t.Errorf("%s: got %v, want refused: %v", target, err, refused)
		}
		if refused && !strings.HasPrefix(tokenFailure(&url.Error{Op: "Post", Err: err}).Error(), "the client secret would go to login.example") {
			t.Errorf("%s: the refusal is taken for an outage", target)
		}
		if err := redirectPolicy(true)(httptest.NewRequest(http.MethodPost, target, nil), nil); err != nil {
			t.Errorf("%s: refused in spite of the flag: %v", target, err)
		}
	}
}
