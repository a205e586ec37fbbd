package registry

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/format"
)

// fixture is a client and one view of a registry in memory. It runs on synctest's clock, so no test waits.
type fixture struct {
	*testing.T
	view     *View
	wake     chan struct{}
	logEnd   int64
	requests int
	// has reports whether the registry knows an id. Of a listing it is asked for the ids below 100.
	has func(id int) bool
	// instead may answer in the registry's place.
	instead func(w http.ResponseWriter, path string) bool
}

func withRegistry(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{T: t, wake: make(chan struct{}, 1), logEnd: 10_000, has: func(id int) bool { return id == 1 }}
		client, err := New("http://registry.invalid", &http.Client{Transport: f}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer client.Close()
		f.view = client.View(f.wake)
		test(f)
	})
}

func (f *fixture) RoundTrip(request *http.Request) (*http.Response, error) {
	f.requests++
	w := httptest.NewRecorder()
	path := request.URL.Path
	id, _ := strconv.Atoi(strings.TrimPrefix(path, "/schemas/ids/"))
	switch {
	case f.instead != nil && f.instead(w, path):
	case path == "/schemas":
		fmt.Fprint(w, f.listing())
	case path == "/subjects":
		fmt.Fprint(w, `["s"]`)
	case f.has(id):
		fmt.Fprint(w, `{"schema":"\"long\""}`)
	default:
		http.Error(w, `{"error_code":40403}`, http.StatusNotFound)
	}
	return w.Result(), nil
}

func (f *fixture) listing() string {
	var entries []string
	for id := range 100 {
		if f.has(id) {
			entries = append(entries, fmt.Sprintf(`{"subject":"s","version":%d,"id":%[1]d}`, id))
		}
	}
	return "[" + strings.Join(entries, ",") + "]"
}

// read asks for the schema of a record as a task does, until it has an answer.
func (f *fixture) read(id int32, offset int64) (format.Schema, error) {
	for {
		ready, err := f.view.Ready(f.logEnd)
		if err != nil {
			return nil, err
		}
		if !ready {
			<-f.wake
			continue
		}
		schema, err := f.view.ByID(id, offset)
		if !errors.As(err, new(format.Pending)) {
			return schema, err
		}
	}
}

func (f *fixture) wantSchema(id int32, offset int64) {
	f.Helper()
	if schema, err := f.read(id, offset); schema == nil {
		f.Fatalf("id %d at offset %d: %v", id, offset, err)
	}
}

func (f *fixture) wantUnknown(id int32, offset int64) {
	f.Helper()
	if _, err := f.read(id, offset); err == nil || err.Error() != format.UnknownID(id).Error() {
		f.Fatalf("id %d at offset %d: got %v, want that it is unknown", id, offset, err)
	}
}

func TestALaggingNodeMakesNoDeadLetter(t *testing.T) {
	for _, lag := range []time.Duration{time.Millisecond, time.Second, lagAllowed - time.Millisecond} {
		withRegistry(t, func(f *fixture) {
			began := time.Now()
			f.has = func(int) bool { return time.Since(began) >= lag }
			for offset := range int64(1000) {
				f.wantSchema(1, offset)
			}
			if took := time.Since(began); took > lag+repeatGap+missGap {
				f.Errorf("a lag of %v held the partition for %v", lag, took)
			}
		})
	}
}

func TestOneStaleAnswerIsNotBelievedForAnOldRecord(t *testing.T) {
	withRegistry(t, func(f *fixture) {
		f.wantSchema(1, 0)
		time.Sleep(time.Minute)
		staleRequest := f.requests + 1
		f.has = func(int) bool { return f.requests != staleRequest }
		f.wantSchema(2, 1)
	})
}

func TestAMissIsAskedAgain(t *testing.T) {
	t.Run("for a newer record", func(t *testing.T) {
		withRegistry(t, func(f *fixture) {
			f.wantUnknown(2, 0)
			time.Sleep(time.Millisecond)
			f.has = func(int) bool { return true }
			f.wantSchema(2, f.logEnd)
		})
	})
	t.Run("in a long backlog", func(t *testing.T) {
		withRegistry(t, func(f *fixture) {
			f.wantUnknown(2, 0)
			f.has = func(int) bool { return true }
			time.Sleep(missLife + time.Millisecond)
			f.wantSchema(2, 1)
		})
	})
}

func TestAnIDThatStaysUnknownDelaysItsPartitionOnce(t *testing.T) {
	withRegistry(t, func(f *fixture) {
		f.wantUnknown(2, 0)
		for range 10 {
			time.Sleep(time.Second)
			f.logEnd++
			began := time.Now()
			f.wantUnknown(2, f.logEnd-1)
			if took := time.Since(began); took > repeatGap {
				f.Fatalf("a further record waited %v", took)
			}
		}
	})
}

func TestAFloodOfUnknownIDsSharesOneWait(t *testing.T) {
	for name, c := range map[string]struct {
		status        int // of the listing, whose body is then an empty list
		ids, requests int
	}{
		"listed":  {ids: 5000, requests: 45},
		"refused": {status: http.StatusForbidden, ids: 30, requests: 85},
		"hidden":  {status: http.StatusOK, ids: 30, requests: 85},
	} {
		t.Run(name, func(t *testing.T) {
			withRegistry(t, func(f *fixture) {
				f.instead = func(w http.ResponseWriter, path string) bool {
					if c.status == 0 || path != "/schemas" {
						return false
					}
					http.Error(w, "[]", c.status)
					return true
				}
				began := time.Now()
				for i := range c.ids {
					f.wantUnknown(int32(1000+i), int64(i))
				}
				f.wantSchema(1, int64(c.ids))
				if took := time.Since(began); took > lagAllowed+2*time.Second || f.requests > c.requests {
					f.Errorf("%d unknown ids took %v and %d requests", c.ids, took, f.requests)
				}
			})
		})
	}
}

func TestAnOutageIsNoMiss(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		withRegistry(t, func(f *fixture) {
			began := time.Now()
			f.instead = func(w http.ResponseWriter, _ string) bool {
				if time.Since(began) > time.Minute {
					return false
				}
				http.Error(w, "<html>a proxy's page</html>", status)
				return true
			}
			f.wantSchema(1, 0)
		})
	}
}

func TestARefusedLoginStopsWithoutItsBody(t *testing.T) {
	withRegistry(t, func(f *fixture) {
		f.instead = func(w http.ResponseWriter, _ string) bool {
			http.Error(w, `{"error_code":401,"message":"hunter2 is wrong"}`, http.StatusUnauthorized)
			return true
		}
		_, err := f.read(1, 0)
		if !errors.As(err, new(refusal)) || strings.Contains(err.Error(), "hunter2") || f.requests != 1 {
			f.Errorf("got %v after %d requests", err, f.requests)
		}
	})
}

func TestALaggingReferenceIsWaitedFor(t *testing.T) {
	withRegistry(t, func(f *fixture) {
		began := time.Now()
		f.instead = func(w http.ResponseWriter, path string) bool {
			switch {
			case path == "/schemas/ids/1":
				fmt.Fprint(w, `{"schema":"\"Pair\"","references":[{"name":"Pair","subject":"pair","version":1}]}`)
			case time.Since(began) < time.Second:
				http.Error(w, `{"error_code":40401}`, http.StatusNotFound)
			default:
				fmt.Fprint(w, `{"schema":"{\"type\":\"fixed\",\"name\":\"Pair\",\"size\":2}"}`)
			}
			return true
		}
		f.wantSchema(1, 0)
	})
}
