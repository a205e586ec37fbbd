package web

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/weirstream/weir/internal/live"
)

func TestScaleGivesNoNumberUntilItHasTheGroups(t *testing.T) {
	w := httptest.NewRecorder()
	now := live.Blank()
	scale(w, now)
	expectRefusal(t, "at the start", w, http.StatusServiceUnavailable, "ask again")

	w = httptest.NewRecorder()
	now.Scale = &live.Scale{DesiredInstances: 3, DesiredShards: 8, Instances: 2, Shards: 4, DecidedMS: 5}
	scale(w, now)
	if want := `{"desired_instances":3,"desired_shards":8,"instances":2,"shards":4,"decided_ms":5}` + "\n"; w.Code != http.StatusOK || w.Body.String() != want {
		t.Errorf("got %d %s, want %s", w.Code, w.Body, want)
	}
}
