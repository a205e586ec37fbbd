package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// connectTimeout is how long brokers may take to answer at start. Later they are waited for without end.
const connectTimeout = 5 * time.Second

// probe makes the first contact. A broker hangs up without a word on a client that has the wrong protocol, so the
// probe notes how far its last connection got. A port forwarder with no broker behind it hangs up too, so that is only
// ever a hint, given once the time is up.
type probe struct {
	Access
	connected, greeted atomic.Bool
}

func (p *probe) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, conn net.Conn, _ error) {
	p.connected.Store(conn != nil)
}

func (p *probe) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e kgo.BrokerE2E) {
	if key == kmsg.ApiVersions.Int16() {
		p.greeted.Store(e.Err() == nil)
	}
}

func (p *probe) run(ctx context.Context) (*kmsg.ApiVersionsResponse, error) {
	client, err := kgo.NewClient(append(p.options(), kgo.DialTimeout(connectTimeout/2), kgo.RequestRetries(0), kgo.WithHooks(p))...)
	if err != nil {
		return nil, fmt.Errorf("reading the brokers' addresses: %w", err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var cause error
	for tries := 0; ; tries++ {
		versions, err := firstAnswer(ctx, client)
		if err == nil || AuthorizationError(err) != nil {
			return versions, AuthorizationError(err)
		}
		if ctx.Err() == nil {
			cause = p.explain(err)
		}
		if !Pause(ctx, tries) {
			cause = cmp.Or(cause, errors.New("no answer; check --brokers, and that they are up"))
			return nil, fmt.Errorf("cannot reach Kafka at %s: %w", strings.Join(p.Brokers, ","), cause)
		}
	}
}

// firstAnswer also asks a broker by the address that it advertises, which is the one that all work goes to.
func firstAnswer(ctx context.Context, client *kgo.Client) (*kmsg.ApiVersionsResponse, error) {
	ask := kmsg.NewPtrMetadataRequest()
	ask.Topics = []kmsg.MetadataRequestTopic{}
	if _, err := ask.RequestWith(ctx, client); err != nil {
		return nil, err
	}
	versions, err := versionsRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, fmt.Errorf("at the address that a broker advertises: %w", err)
	}
	return versions, nil
}

func (p *probe) explain(err error) error {
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.As(err, new(*tokenError)):
		return err
	case network != nil && network.Op == "dial":
	case !p.connected.Load() && p.TLS != nil:
		return errors.New("there is no answer to the TLS handshake; if this port is plain text, leave out --tls and its files")
	case !p.connected.Load():
	case !p.greeted.Load() && p.TLS == nil:
		return errors.New("the port is open, and does not answer as Kafka in plain text; if it takes TLS, add --tls or --tls-ca")
	case !p.greeted.Load():
		return errors.New("the connection ends after the TLS handshake; if the brokers want a client certificate, check --tls-cert and --tls-key")
	case p.Login.Mechanism == "":
		return errors.New("the broker hangs up at the first request, as it does where SASL is required; set --sasl-mechanism")
	}
	return fmt.Errorf("%w; check --brokers, and that they are up", err)
}
