package group

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
	"github.com/weirstream/weir/rebalance"
)

const (
	protocolType, protocolName = "consumer", "weir"
	// heartbeatInterval is also how long a member may take to hear that a round has begun.
	heartbeatInterval = 100 * time.Millisecond
	// roundTimeout is how long a round waits for a live member, which may first have to finish a transaction.
	roundTimeout = time.Minute
)

// Options is what a Member needs.
type Options struct {
	Group    string
	Timeout  time.Duration
	Standbys int
	// Subscription describes the instance, but for Owns, Round and Admitted. It is called from the Member's goroutine, and
	// again says that this round is the second half of a handoff.
	Subscription func(again bool) Subscription
	// Former is the member id of this instance's last process, which is dead. Joined is told of each new id.
	Former string
	Joined func(id string)
}

// Change is a new Assignment, or the failure that has ended the membership. The instance must stop working on every task
// that the assignment does not let it run, and then call Done.
type Change struct {
	Assignment
	Err error
	// MembershipEpoch is the one under which the assigned tasks are held. Where it is not the last Change's, the earlier tasks
	// may have been someone else's in between, and nothing of them that is uncommitted or cached still counts.
	MembershipEpoch MembershipEpoch
	Done            func()
}

// Member is safe for concurrent use.
type Member struct {
	Options
	coordinator *cluster.Coordinator
	client      *kgo.Client
	changes     chan Change // buffered: a busy loop and slow heartbeats would never both be waiting
	rejoin      chan struct{}
	cancel      context.CancelFunc
	stopped     chan struct{}

	owns        []rebalance.Task
	rounds      int64
	wasAdmitted bool

	mu         sync.Mutex
	id         string
	generation int32 // zero before the first round of a membership epoch
	epoch      int
	confirmed  time.Time // when a heartbeat that succeeded was sent
}

// MembershipEpoch is a span in which a member has been in every generation of the group. Its subscriptions were then heard in every
// round, so none of its tasks can have been given away.
type MembershipEpoch struct {
	member *Member
	number int
}

// Identity returns what a commit under this epoch must carry, or an error once the epoch is over.
func (t MembershipEpoch) Identity() (group, id string, generation int32, err error) {
	m := t.member
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.epoch != t.number {
		return "", "", 0, fmt.Errorf("the group went on without this instance: %w", kerr.UnknownMemberID)
	}
	return m.Group, m.id, m.generation, nil
}

// Confirmed returns when the coordinator last showed the epoch to hold, or zero once it is over.
func (t MembershipEpoch) Confirmed() time.Time {
	m := t.member
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.epoch != t.number {
		return time.Time{}
	}
	return m.confirmed
}

// Join starts taking part in the group, until Leave.
func Join(c *cluster.Cluster, o Options) (*Member, error) {
	client, err := c.NewClient()
	if err != nil {
		return nil, err
	}
	m := &Member{
		Options: o, coordinator: c.Coordinator(client, cluster.OfGroup, o.Group), client: client,
		changes: make(chan Change, 1), rejoin: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	var ctx context.Context
	ctx, m.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(m.stopped)
		m.evict(ctx, m.Former) // or the group would wait out its timeout
		select {
		case m.changes <- Change{Err: m.run(ctx)}:
		case <-ctx.Done():
		}
	}()
	return m, nil
}

// Changes delivers each Change.
func (m *Member) Changes() <-chan Change { return m.changes }

// Rejoin asks for a round, because the subscription has changed.
func (m *Member) Rejoin() {
	select {
	case m.rejoin <- struct{}{}:
	default:
	}
}

// Leave ends the membership, and has the others take over at once.
func (m *Member) Leave(ctx context.Context) {
	m.cancel()
	<-m.stopped
	m.evict(ctx, m.id)
	m.client.Close()
}

// evict is only a short cut: where it fails, the member's timeout does the same.
func (m *Member) evict(ctx context.Context, id string) {
	if id != "" {
		request := kmsg.NewPtrLeaveGroupRequest()
		request.Group = m.Group
		request.MemberID = id
		request.Members = []kmsg.LeaveGroupRequestMember{{MemberID: id}}
		_, _ = request.RequestWith(ctx, m.coordinator)
	}
}

func (m *Member) run(ctx context.Context) error {
	for again, refused := false, false; ; {
		var assignment Assignment
		err := m.coordinator.Retry(ctx, "joining the group "+m.Group, func() (err error) {
			assignment, err = m.round(ctx, again)
			return m.interpret(err)
		})
		switch {
		case errors.Is(err, kerr.InconsistentGroupProtocol):
			return fmt.Errorf("the group %s has consumers that are not weir; give the topology another name", m.Group)
		case errors.Is(err, kerr.InvalidSessionTimeout):
			return fmt.Errorf("the brokers refuse a group timeout of %v; see their group.min.session.timeout.ms, and set --group-timeout", m.Timeout)
		case errors.Is(err, kerr.GroupMaxSizeReached):
			return fmt.Errorf("the group %s is full; run fewer instances, or raise the brokers' group.max.size", m.Group)
		case err != nil:
			return err
		case assignment.Refusal != "" && !m.wasAdmitted && !refused:
			// The other may be a process that died while it waited for this round. It cannot be in the next.
			refused = true
			continue
		case assignment.Refusal != "":
			return errors.New(assignment.Refusal)
		}
		m.wasAdmitted = true
		again = assignment.Tasks.Again
		if err := m.hold(ctx, assignment); err != nil {
			return err
		}
	}
}

var errAnotherRound = errors.New("the group is forming")

// interpret turns the answers that only call for another round into a retriable error.
func (m *Member) interpret(err error) error {
	switch {
	case errors.Is(err, kerr.UnknownMemberID):
		m.mu.Lock()
		defer m.mu.Unlock()
		m.id = ""
		m.generation = 0
		m.owns = nil
		m.epoch++
		return errAnotherRound
	case errors.Is(err, kerr.RebalanceInProgress), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.MemberIDRequired):
		return errAnotherRound
	}
	return err
}

// hold hands over an assignment and sends heartbeats until the next round is due. That never begins before the instance has
// applied the assignment, so the tasks that its subscription owns are always all that it can commit for.
func (m *Member) hold(ctx context.Context, assignment Assignment) error {
	applied := make(chan struct{})
	change := Change{Assignment: assignment, MembershipEpoch: MembershipEpoch{m, m.epoch}, Done: func() { close(applied) }}
	m.owns = assignment.Tasks.Run
	beat := time.NewTicker(heartbeatInterval)
	defer beat.Stop()
	deliver := m.changes
	pending := (<-chan struct{})(applied)
	due := assignment.Tasks.Again
	for pending != nil || !due {
		select {
		case deliver <- change:
			deliver = nil
		case <-pending:
			pending = nil
		case <-m.rejoin:
			due = true
		case <-beat.C:
			err := m.interpret(m.coordinator.Observe(m.heartbeat(ctx)))
			if endsMembership(err) {
				return fmt.Errorf("staying in the group %s: %w", m.Group, err)
			}
			if err != nil && !cluster.Retriable(err) {
				m.coordinator.Doubt(m.confirmed, "sending heartbeats to the group "+m.Group, err)
			}
			due = due || errors.Is(err, errAnotherRound)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// endsMembership reports whether a heartbeat's failure is for good. As in Java's consumer, an unexpected error code is
// not: the next heartbeat may succeed, and if none does the session expires.
func endsMembership(err error) bool {
	return cluster.AuthorizationError(err) != nil || errors.Is(err, kerr.FencedInstanceID)
}

func (m *Member) heartbeat(ctx context.Context) error {
	if m.id == "" {
		return errAnotherRound
	}
	ctx, cancel := context.WithTimeout(ctx, m.Timeout/2) // a dead connection must not cost the whole session
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group = m.Group
	request.MemberID = m.id
	request.Generation = m.generation
	sent := time.Now()
	response, err := request.RequestWith(ctx, m.coordinator)
	if err != nil {
		return err
	}
	if response.ErrorCode == 0 {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.confirmed = sent
	}
	return kerr.ErrorForCode(response.ErrorCode)
}
