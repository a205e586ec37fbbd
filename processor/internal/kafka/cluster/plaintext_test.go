package cluster

import (
	"context"
	"crypto/tls"
	"strings"
	"testing"
)

func TestNoCredentialGoesToAnAdvertisedBrokerWithoutTLS(t *testing.T) {
	const local, advertised = "127.0.0.1:9092", "kafka-2.example:9092"
	plain := Login{Mechanism: "plain", User: "me", Password: "hunter2"}
	bearer := Login{Mechanism: "OAUTHBEARER", Token: func(context.Context) (string, error) { return "hunter2", nil }}
	scram := Login{Mechanism: "SCRAM-SHA-256", User: "me", Password: "hunter2"}
	for name, c := range map[string]struct {
		access  Access
		broker  string
		refused bool
	}{
		"PLAIN":         {Access{Login: plain}, advertised, true},
		"OAUTHBEARER":   {Access{Login: bearer}, advertised, true},
		"SCRAM":         {Access{Login: scram}, advertised, false},
		"on loopback":   {Access{Login: plain}, local, false},
		"with TLS":      {Access{Login: plain, TLS: &tls.Config{MinVersion: tls.VersionTLS12}}, advertised, false},
		"with the flag": {Access{Login: plain, AllowPlaintext: true}, advertised, false},
	} {
		// Authenticate only returns the first message. It makes no connection.
		_, message, err := c.access.mechanism().Authenticate(t.Context(), c.broker)
		switch {
		case !c.refused && (err != nil || len(message) == 0):
			t.Errorf("%s: refused with %v", name, err)
		case c.refused && (message != nil || AuthorizationError(err) == nil || !strings.Contains(err.Error(), advertised+" without TLS")):
			t.Errorf("%s: got the message %q and the error %v, want a refusal that names the broker", name, message, err)
		}
	}
}
