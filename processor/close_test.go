package processor_test

import (
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAnInstanceLeavesItsGroupThoughFencingHangs(t *testing.T) {
	j, fake := newFakeJob(t, 1, "on_error: stop\n"+copying)
	in := j.start()
	j.send(0, "1")
	j.awaitCommit()
	var fenced, left atomic.Bool
	fake.ControlKey(kmsg.InitProducerID.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		if request.(*kmsg.InitProducerIDRequest).TransactionalID == nil {
			return nil, nil, false
		}
		fenced.Store(true)
		return nil, nil, true // never answered
	})
	fake.ControlKey(kmsg.LeaveGroup.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		left.Store(true)
		return nil, nil, false
	})
	j.send(0, "{")
	in.wantFailure("on_error is stop")
	if !fenced.Load() || !left.Load() {
		t.Errorf("it tried to fence: %v; it left the group: %v", fenced.Load(), left.Load())
	}
}
