package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"unicode"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// Access is where a cluster is, and how to be let in.
type Access struct {
	Brokers []string
	TLS     *tls.Config
	Login   Login
	// AllowPlaintext lets a password or token go beyond loopback without TLS.
	AllowPlaintext bool
	// Dial, if set, opens every connection in place of the system's network. It cannot be combined with TLS.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Login is a SASL mechanism with what it needs. The zero value is no SASL.
type Login struct {
	Mechanism      string
	User, Password string
	Token          func(context.Context) (string, error)
}

// Check returns what is missing from the login, or does not belong in it.
func (l Login) Check() error {
	const choices = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"
	switch name := strings.ToUpper(l.Mechanism); name {
	case "":
		if l.User != "" || l.Password != "" || l.Token != nil {
			return errors.New("SASL credentials are given without a mechanism; set --sasl-mechanism to " + choices)
		}
	case "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512":
		if l.Token != nil {
			return errors.New(name + " takes no token; leave that out, or set --sasl-mechanism to OAUTHBEARER")
		}
		if l.User == "" || l.Password == "" {
			return errors.New(name + " needs --sasl-user, and --sasl-password or --sasl-password-file")
		}
	case "OAUTHBEARER":
		if l.Token == nil || l.User != "" || l.Password != "" {
			return errors.New(name + " takes no user or password, and needs --sasl-token, --sasl-token-file or --sasl-token-url")
		}
	default:
		return errors.New("--sasl-mechanism must be " + choices)
	}
	return nil
}

// options has what every client of the cluster needs. The client logs in again before a broker's limit on a session is
// up, between two requests of a connection.
func (a Access) options() []kgo.Opt {
	options := []kgo.Opt{kgo.SeedBrokers(a.Brokers...), kgo.ClientID("weir"), kgo.DisableClientMetrics()}
	if a.TLS != nil {
		options = append(options, kgo.DialTLSConfig(a.TLS))
	}
	if a.Dial != nil {
		options = append(options, kgo.Dialer(a.Dial))
	}
	if a.Login.Mechanism != "" {
		options = append(options, kgo.SASL(a.mechanism()))
	}
	return options
}

// mechanism needs a login that has passed its Check.
func (a Access) mechanism() sasl.Mechanism {
	l := a.Login
	switch strings.ToUpper(l.Mechanism) {
	case "PLAIN":
		return checkedMechanism{plain.Auth{User: l.User, Pass: l.Password}.AsMechanism(), a}
	case "SCRAM-SHA-256":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		return scram.Auth{User: l.User, Pass: l.Password}.AsSha512Mechanism()
	}
	return checkedMechanism{oauth.Oauth(l.bearer), a}
}

// tokenError is a failure to get a token, which is no fault of the brokers.
type tokenError struct{ error }

func (l Login) bearer(ctx context.Context) (oauth.Auth, error) {
	token, err := l.Token(ctx)
	if err == nil && (token == "" || strings.ContainsFunc(token, unicode.IsControl)) {
		err = errors.New("the token for OAUTHBEARER is empty, or has control characters")
	}
	if err != nil {
		return oauth.Auth{}, &tokenError{err}
	}
	return oauth.Auth{Token: token}, nil
}
