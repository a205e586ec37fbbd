package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
)

const (
	maxAnswerBytes = 64 << 20
	leastBackoff   = 100 * time.Millisecond
	mostBackoff    = 3 * time.Second
	outageReport   = 30 * time.Second
)

// The registry's own error codes.
const (
	codeNoSubject    = 40401
	codeNoVersion    = 40402
	codeNoSchema     = 40403
	codeNotPermitted = 42205
)

// absent is the registry's own word that it lacks something, and refusal any other failure that no wait would fix.
// All else is an outage: whatever stands between weir and the registry can answer with any status.
type (
	absent  struct{ error }
	refusal struct{ error }
)

func isAbsent(err error) bool { return errors.As(err, new(absent)) }

func isFinal(err error) bool { return err == nil || isAbsent(err) || errors.As(err, new(refusal)) }

// says reports whether err is the registry's "not found", with one of codes.
func says(err error, codes ...int) bool {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	return ok && answer.StatusCode == http.StatusNotFound && slices.Contains(codes, answer.ErrorCode)
}

// judge marks the failures of login and of TLS as refusals. It drops their bodies, which might repeat a secret.
func judge(err error) error {
	answer, _ := errors.AsType[*sr.ResponseError](err)
	untrusted, _ := errors.AsType[*tls.CertificateVerificationError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case answer != nil && answer.StatusCode == http.StatusUnauthorized:
		return refusal{errors.New("the schema registry refuses the login (401); check --registry-user and --registry-password")}
	case answer != nil && answer.StatusCode == http.StatusForbidden:
		return refusal{errors.New("the schema registry denies access (403); give --registry-user the right to this schema or subject")}
	case untrusted != nil:
		return refusal{fmt.Errorf("the schema registry's certificate is not trusted (%w); check --registry-ca and the host in --registry", untrusted.Err)}
	case alert != nil && alert.Op == "remote error" && strings.Contains(alert.Error(), "certificate"):
		return refusal{fmt.Errorf("the schema registry wants a client certificate that it trusts (%w)", alert)}
	case errors.Is(err, http.ErrSchemeMismatch):
		return refusal{errors.New("the schema registry does not speak TLS; start --registry with http://")}
	}
	return err
}

// plain makes one short line of an answer. Only the registry's own message is shown, and never a proxy's page.
func plain(err error) error {
	answer, ok := errors.AsType[*sr.ResponseError](err)
	switch {
	case !ok:
		return err
	case answer.ErrorCode == 0 || answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return fmt.Errorf("status %d, %s", answer.StatusCode, http.StatusText(answer.StatusCode))
	}
	return fmt.Errorf("status %d: %.400s", answer.StatusCode, strings.Join(strings.Fields(answer.Message), " "))
}

// persist repeats try through an outage, until ctx ends.
func (c *Client) persist(ctx context.Context, try func(context.Context) error) error {
	for backoff := leastBackoff; ; backoff = min(2*backoff, mostBackoff) {
		err := judge(try(ctx))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if isFinal(err) {
			if backoff > leastBackoff {
				c.tell(nil)
			}
			return err
		}
		c.tell(err)
		if !pause(ctx, backoff) {
			return ctx.Err()
		}
	}
}

// tell logs an outage now and then, and given nil its end.
func (c *Client) tell(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil && !c.told.IsZero():
		c.told = time.Time{}
		c.log.Info("the schema registry answers again")
	case err != nil && time.Since(c.told) >= outageReport:
		c.told = time.Now()
		c.log.Warn("waiting for the schema registry", "error", plain(err))
	}
}

// limited returns a copy of client that bounds the size of each answer.
func limited(client *http.Client) *http.Client {
	bounded := *client
	bounded.Transport = limiter{cmp.Or(client.Transport, http.DefaultTransport)}
	return &bounded
}

type limiter struct{ next http.RoundTripper }

func (l limiter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswerBytes)
	}
	return response, err
}
