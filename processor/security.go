package processor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirstream/weir/processor/internal/kafka/cluster"
)

// SASL is how weir logs in to the brokers. The zero value does not. Printed or marshalled, it shows no secret.
type SASL struct {
	// Mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER, in any letter case.
	Mechanism string
	// User and Password are for all but OAUTHBEARER. PLAIN sends the password as it is, so beyond loopback it needs TLS.
	User, Password string
	// Token gives OAUTHBEARER its token. It is called for each connection and each renewal of one, concurrently. An
	// error that wraps a net.Error is waited out, and any other stops the instance.
	Token func(context.Context) (string, error)
}

// Format prints the mechanism and the user, whatever the verb.
func (s SASL) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s %s}", s.Mechanism, s.User) }

// MarshalText gives what Format prints.
func (s SASL) MarshalText() ([]byte, error) { return fmt.Append(nil, s), nil }

func (c Config) access() cluster.Access {
	return cluster.Access{Brokers: c.Brokers, TLS: c.TLS, Login: cluster.Login(c.SASL), AllowPlaintext: c.AllowPlaintextCredentials}
}

// visit connects for the length of one command. Where the brokers refuse it something, that is the error.
func (c Config) visit(ctx context.Context, command func(*cluster.Cluster) error) error {
	connected, err := cluster.Connect(ctx, c.access(), c.logger())
	if err != nil {
		return err
	}
	defer connected.Close()
	err = command(connected)
	return cmp.Or(cluster.AuthorizationError(err), err)
}

func (c Config) checkSecurity() error {
	if err := c.access().Check(); err != nil {
		return err
	}
	return c.Registry.check(c.AllowPlaintextCredentials)
}
