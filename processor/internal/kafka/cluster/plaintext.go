package cluster

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/weirstream/weir/internal/plaintext"
)

// Check returns what is wrong with the login, or with sending it to the brokers that are given.
func (a Access) Check() error {
	if err := a.Login.Check(); err != nil {
		return err
	}
	for _, broker := range a.Brokers {
		if err := a.checkBroker(broker); err != nil {
			return err
		}
	}
	return nil
}

// checkBroker refuses to send a password or token as it is to a broker beyond loopback. SCRAM sends only a proof.
func (a Access) checkBroker(address string) error {
	if a.TLS != nil || a.AllowPlaintext {
		return nil
	}
	switch strings.ToUpper(a.Login.Mechanism) {
	case "PLAIN":
		return plaintext.CheckAddress(address, "the PLAIN password", "add --tls")
	case "OAUTHBEARER":
		return plaintext.CheckAddress(address, "the OAUTHBEARER token", "add --tls")
	}
	return nil
}

// checkedMechanism checks each broker before it logs in, since brokers advertise other addresses than those given.
type checkedMechanism struct {
	sasl.Mechanism
	access Access
}

func (m checkedMechanism) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	if err := m.access.checkBroker(address); err != nil {
		return nil, nil, refusal{err}
	}
	return m.Mechanism.Authenticate(ctx, address)
}
