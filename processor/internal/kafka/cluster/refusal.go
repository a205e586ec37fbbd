package cluster

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// denial is a missing ACL. Kafka's answer says only what kind of resource it concerns; the rest is the caller's word.
type denial struct {
	operation, resource string
	cause               error
}

func (d *denial) Error() string {
	return fmt.Sprintf("not authorized: grant %s on the %s to the user that weir logs in as", d.operation, d.resource)
}

func (d *denial) Unwrap() error { return d.cause }

func deny(err error, answer *kerr.Error, operation, resource string) error {
	if !errors.Is(err, answer) || errors.As(err, new(*denial)) {
		return err
	}
	return &denial{operation, resource, err}
}

// OnTopic names the ACL in err, if that is a refusal of a topic and names none yet. Any other err stays as it is.
func OnTopic(err error, operation, name string) error {
	return deny(err, kerr.TopicAuthorizationFailed, operation, "topic "+name)
}

// OnGroup is OnTopic for a group.
func OnGroup(err error, operation, name string) error {
	return deny(err, kerr.GroupAuthorizationFailed, operation, "group "+name)
}

// OnTransaction is OnTopic for a transactional id, which is only ever written.
func OnTransaction(err error, id string) error {
	return deny(err, kerr.TransactionalIDAuthorizationFailed, "Write", "transactional id "+id)
}

// InOrderTo has a refusal to describe a topic ask for the operation that is to follow, which includes describing.
func InOrderTo(operation string, err error) error {
	if d, ok := errors.AsType[*denial](err); ok {
		return &denial{operation, d.resource, d.cause}
	}
	return err
}

// AuthorizationError returns the cause, in one line with its fix, where err says that weir is not let in or not allowed
// something. Otherwise it returns nil. No refusal passes by itself.
func AuthorizationError(err error) error {
	if known, ok := errors.AsType[refusal](err); ok {
		return known
	}
	if cause := findRefusal(err); cause != nil {
		return refusal{cause}
	}
	return nil
}

// refusal marks an error as explained already.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

func findRefusal(err error) error {
	if d, ok := errors.AsType[*denial](err); ok {
		return d
	}
	if token, ok := errors.AsType[*tokenError](err); ok {
		if errors.As(token.error, new(net.Error)) {
			return nil
		}
		return token
	}
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok && len(shards.Errs) > 0 {
		return findRefusal(shards.Errs[0].Err)
	}
	switch answer, _ := errors.AsType[*kerr.Error](err); answer {
	case kerr.SaslAuthenticationFailed:
		// Without the broker's own words, which may quote what it was sent.
		return fmt.Errorf("the brokers refuse the login: the user or password is wrong, or the token is invalid or expired (%s)", answer.Message)
	case kerr.UnsupportedSaslMechanism:
		return fmt.Errorf("the brokers do not offer this SASL mechanism on this port; check --sasl-mechanism (%s)", answer.Message)
	case kerr.IllegalSaslState:
		return fmt.Errorf("the brokers take no SASL on this port; leave out --sasl-mechanism, or use their SASL port (%s)", answer.Message)
	case kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed, kerr.ClusterAuthorizationFailed:
		return fmt.Errorf("not authorized: %w", err)
	}
	return tlsRefusal(err)
}

func tlsRefusal(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("a broker's certificate is not trusted: %w; check --tls-ca, and that --brokers and the advertised addresses are names in it", untrusted.Err)
	}
	// crypto/tls gives a peer's alert no type of its own. A broker that is shutting down sends others than these.
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" {
		switch text := alert.Err.Error(); {
		case strings.Contains(text, "certificate"):
			return fmt.Errorf("the brokers want a client certificate that they trust; check --tls-cert and --tls-key (%w)", alert.Err)
		case strings.Contains(text, "handshake failure"), strings.Contains(text, "protocol version"):
			return fmt.Errorf("the brokers refuse the TLS handshake; they may want --tls-cert and --tls-key, or lack TLS 1.2 (%w)", alert.Err)
		}
	}
	return nil
}
