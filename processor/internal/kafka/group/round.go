package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// round joins, leads if it falls to this member, and returns its assignment.
func (m *Member) round(ctx context.Context, again bool) (Assignment, error) {
	joined, err := m.join(ctx, again)
	if err != nil {
		return Assignment{}, err
	}
	request := kmsg.NewPtrSyncGroupRequest()
	request.Group = m.Group
	request.MemberID = m.id
	request.Generation = m.generation
	request.ProtocolType = kmsg.StringPtr(protocolType)
	request.Protocol = kmsg.StringPtr(protocolName)
	if joined.LeaderID == m.id {
		request.GroupAssignment, err = m.answer(joined.Members)
		if err != nil {
			return Assignment{}, err
		}
	}
	response, err := request.RequestWith(ctx, m.coordinator)
	if err == nil {
		err = m.syncError(response.ErrorCode)
	}
	if err != nil {
		return Assignment{}, err
	}
	assignment, err := ReadAssignment(response.MemberAssignment)
	if err != nil {
		assignment = Assignment{Refusal: fmt.Sprintf("cannot read the answer of the group's leader: %v; run the same version of weir everywhere", err)}
	}
	return assignment, nil
}

// syncError explains the answer to an assignment that the coordinator could not store. The whole group is one record in
// __consumer_offsets, which grows with tasks and members, and UNKNOWN_SERVER_ERROR is all that Kafka says of one that is
// too large. A newcomer gives up, and those that were running try again, since the group fitted without it.
func (m *Member) syncError(code int16) error {
	if code != kerr.UnknownServerError.Code {
		return kerr.ErrorForCode(code)
	}
	const explanation = "the coordinator could not store the group, most likely because its tasks and instances do not fit one record; " +
		"raise max.message.bytes of the topic __consumer_offsets, or run fewer instances"
	if m.wasAdmitted {
		return errors.New(explanation) // retriable
	}
	return fmt.Errorf("%s (%w)", explanation, kerr.UnknownServerError)
}

func (m *Member) join(ctx context.Context, again bool) (*kmsg.JoinGroupResponse, error) {
	select {
	case <-m.rejoin: // this subscription is the one that was asked for
	default:
	}
	subscription := m.Subscription(again)
	m.rounds++
	subscription.Member.Owns = m.owns
	subscription.Round = m.rounds
	subscription.Admitted = m.wasAdmitted
	metadata, err := subscription.encode()
	if err != nil {
		return nil, err
	}
	request := kmsg.NewPtrJoinGroupRequest()
	request.Group = m.Group
	request.MemberID = m.id
	request.ProtocolType = protocolType
	request.SessionTimeoutMillis = int32(m.Timeout.Milliseconds())
	request.RebalanceTimeoutMillis = int32(roundTimeout.Milliseconds())
	request.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: protocolName, Metadata: metadata}}
	response, err := request.RequestWith(ctx, m.coordinator)
	if err != nil {
		return nil, err
	}
	if response.ErrorCode != 0 && response.ErrorCode != kerr.MemberIDRequired.Code {
		return nil, kerr.ErrorForCode(response.ErrorCode)
	}
	if response.MemberID != m.id {
		m.Joined(response.MemberID)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.id = response.MemberID
	if response.ErrorCode != 0 {
		return nil, kerr.MemberIDRequired
	}
	// A generation that this member did not see may have formed on an old subscription of its, which the network had delayed.
	if m.generation != 0 && response.Generation > m.generation+1 {
		m.epoch++
		m.owns = nil
	}
	m.generation = response.Generation
	return response, nil
}

func (m *Member) answer(members []kmsg.JoinGroupResponseMember) (answers []kmsg.SyncGroupRequestGroupAssignment, err error) {
	subscriptions := map[string]Subscription{}
	unread := map[string]error{}
	for _, member := range members {
		if subscription, err := ReadSubscription(member.ProtocolMetadata); err != nil {
			unread[member.MemberID] = err
		} else {
			subscriptions[member.MemberID] = subscription
		}
	}
	assignments := lead(subscriptions, m.Standbys)
	for id, err := range unread {
		assignments[id] = Assignment{Refusal: fmt.Sprintf("the group's leader cannot read this instance's claim: %v; run the same version of weir everywhere", err)}
	}
	for id, assignment := range assignments {
		encoded, err := assignment.encode()
		if err != nil {
			return nil, err
		}
		answers = append(answers, kmsg.SyncGroupRequestGroupAssignment{MemberID: id, MemberAssignment: encoded})
	}
	return answers, nil
}
