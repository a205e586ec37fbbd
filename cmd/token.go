package cmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/internal/plaintext"
)

// tokenTimeout leaves time, of the seconds in which a start must succeed, to say that the token URL is at fault.
const tokenTimeout = 4 * time.Second

const maxRedirects = 10

// tokenFlags are the ways for OAUTHBEARER to come by a token.
type tokenFlags struct {
	token, clientSecret      *settings.Secret
	url, ca, clientID, scope string
}

type tokenSource = func(context.Context) (string, error)

func addTokenFlags(flags *pflag.FlagSet) *tokenFlags {
	t := &tokenFlags{token: settings.AddSecret(flags, "sasl-token", "`TOKEN` for OAUTHBEARER")}
	flags.Var(settings.Hidden(&t.url), "sasl-token-url", "`URL` that gives OAUTHBEARER tokens for client credentials")
	flags.StringVar(&t.ca, "sasl-token-ca", "", "PEM `FILE` of the CA certificates to trust for --sasl-token-url (default: the system's)")
	flags.StringVar(&t.clientID, "sasl-client-id", "", "`ID` to log in to --sasl-token-url with")
	t.clientSecret = settings.AddSecret(flags, "sasl-client-secret", "`SECRET` of --sasl-client-id")
	flags.StringVar(&t.scope, "sasl-scope", "", "`SCOPES` to ask --sasl-token-url for, with spaces between")
	return t
}

// source returns nil where no way is given.
func (t *tokenFlags) source(allowPlaintext bool) (tokenSource, error) {
	switch {
	case t.url != "" && t.token.Given():
		return nil, errors.New("both a token and --sasl-token-url are given; keep one")
	case t.url != "":
		return t.fromURL(allowPlaintext)
	case t.clientSecret.Given() || t.clientID != "" || t.scope != "" || t.ca != "":
		return nil, errors.New("client credentials need --sasl-token-url")
	case !t.token.Given():
		return nil, nil
	}
	last, err := t.token.Read()
	var mu sync.Mutex
	return func(context.Context) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		// A file that is being rewritten is empty for a moment. If that lasts, the brokers refuse the old token.
		if token, err := t.token.Read(); err == nil {
			last = token
		}
		return strings.TrimSpace(last), nil
	}, err
}

func (t *tokenFlags) fromURL(allowPlaintext bool) (tokenSource, error) {
	address, err := url.Parse(t.url)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" || strings.Contains(t.url, "@") {
		return nil, errors.New("--sasl-token-url must be like https://login.example.com/token, with no user or password in it")
	}
	secret, err := t.clientSecret.Read()
	if err != nil {
		return nil, err
	}
	if t.clientID == "" || secret == "" {
		return nil, errors.New("--sasl-token-url needs --sasl-client-id, and --sasl-client-secret or --sasl-client-secret-file")
	}
	if err := checkTokenURL(address, allowPlaintext); err != nil {
		return nil, err
	}
	roots, err := loadCACertificates("sasl-token-ca", t.ca)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Timeout: tokenTimeout, CheckRedirect: redirectPolicy(allowPlaintext), Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: roots},
	}}
	tokens := oauth2.ReuseTokenSource(nil, &issuer{client: client, credentials: clientcredentials.Config{
		ClientID: t.clientID, ClientSecret: secret, TokenURL: t.url, Scopes: strings.Fields(t.scope),
	}})
	return func(context.Context) (string, error) {
		token, err := tokens.Token()
		if err != nil {
			return "", fmt.Errorf("getting a token from %s: %w", address.Host, tokenFailure(err))
		}
		return token.AccessToken, nil
	}, nil
}

func checkTokenURL(address *url.URL, allowPlaintext bool) error {
	if allowPlaintext {
		return nil
	}
	return plaintext.CheckURL(address, "the client secret")
}

// redirectPolicy checks each target, since a redirect may send the request again with the secret in its body.
func redirectPolicy(allowPlaintext bool) func(*http.Request, []*http.Request) error {
	return func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) >= maxRedirects {
			return errors.New("too many redirects")
		}
		return checkTokenURL(next.URL, allowPlaintext)
	}
}

// issuer asks for a new token each time.
type issuer struct {
	credentials clientcredentials.Config
	client      *http.Client
}

func (i *issuer) Token() (*oauth2.Token, error) {
	token, err := i.credentials.Token(context.WithValue(context.Background(), oauth2.HTTPClient, i.client))
	if err == nil && token.Expiry.IsZero() {
		token.Expiry = time.Now().Add(time.Minute) // or it would be used for ever
	}
	return token, err
}

// tokenFailure leaves out the URL and the answer's body, which may repeat a secret. It returns a net.Error only for a
// failure that may pass.
func tokenFailure(err error) error {
	if answer, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := answer.Response.StatusCode
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return &net.OpError{Op: "post", Err: fmt.Errorf("status %d", status)}
		}
		return fmt.Errorf("refused with status %d (%.40s); check --sasl-token-url, --sasl-client-id, its secret and --sasl-scope",
			status, cmp.Or(answer.ErrorCode, http.StatusText(status)))
	}
	if refused, ok := errors.AsType[*plaintext.Error](err); ok {
		return refused
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; check --sasl-token-ca", untrusted)
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return &net.OpError{Op: "post", Err: request.Err}
	}
	return errors.New("the answer holds no token; check --sasl-token-url")
}
