package processor

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/plaintext"
)

// Registry is a schema registry, which Avro needs unless its schemas are files. Printed or marshalled, it shows no
// secret.
type Registry struct {
	// URL starts with http:// or https://. It may hold the user and the password.
	URL string
	// User and Password are for basic authentication. Each goes before what the URL holds.
	User, Password string
	// TLS is for an https URL. Nil trusts the system's CA certificates.
	TLS *tls.Config
}

// Format prints the address and the user, whatever the verb.
func (r Registry) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "{%s %s}", r.address(), r.User) }

// MarshalText gives what Format prints.
func (r Registry) MarshalText() ([]byte, error) { return fmt.Append(nil, r), nil }

// parse never quotes the URL: in one that is malformed, there is no telling which part is the password.
func (r Registry) parse() (*url.URL, error) {
	u, err := url.Parse(r.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" ||
		strings.ContainsAny(r.URL, "?#") || strings.Contains(u.EscapedPath(), "@") {
		return nil, errors.New("the registry's URL must be like https://registry:8081; a password in it must be percent-encoded")
	}
	return u, nil
}

// address is the URL without user and password: the one to send requests to, and to show.
func (r Registry) address() string {
	u, err := r.parse()
	if err != nil {
		return ""
	}
	u.User = nil
	return strings.TrimRight(u.String(), "/")
}

func (r Registry) check(allowPlaintext bool) error {
	if r.URL == "" {
		return nil
	}
	u, err := r.parse()
	switch {
	case err != nil:
		return err
	case r.TLS != nil && u.Scheme != "https":
		return errors.New("the registry has TLS settings, and a URL that does not use them; start it with https://")
	case r.Password != "" && r.User == "" && u.User == nil:
		return errors.New("the registry has a password and no user; add --registry-user")
	case (r.User != "" || u.User != nil) && !allowPlaintext:
		return plaintext.CheckURL(u, "the registry's password")
	}
	return nil
}

// registryTimeout bounds one request, so that a registry that hangs counts as down.
const registryTimeout = 10 * time.Second

// httpClient returns a client for requests to address, which adds TLS and the login by itself.
func (r Registry) httpClient() *http.Client {
	login := &basicLogin{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: r.TLS.Clone(), IdleConnTimeout: time.Minute}}
	if u, err := r.parse(); err == nil {
		login.scheme = u.Scheme
		login.host = u.Host
		login.user = u.User.Username()
		login.password, _ = u.User.Password()
	}
	if r.User != "" {
		login.user = r.User
	}
	if r.Password != "" {
		login.password = r.Password
	}
	return &http.Client{Transport: login, Timeout: registryTimeout}
}

// basicLogin logs in to one server only, so that a redirect cannot take the password elsewhere.
type basicLogin struct {
	*http.Transport
	scheme, host, user, password string
}

func (b *basicLogin) RoundTrip(request *http.Request) (*http.Response, error) {
	if b.user != "" && request.URL.Scheme == b.scheme && request.URL.Host == b.host {
		request = request.Clone(request.Context())
		request.SetBasicAuth(b.user, b.password)
	}
	return b.Transport.RoundTrip(request)
}
