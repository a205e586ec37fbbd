// Package plaintext decides where a password or token may go without TLS. It imports no other package of weir.
package plaintext

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
)

// Flag is the setting that allows credentials without TLS to any host.
const Flag = "allow-plaintext-credentials"

// Error says that a credential would have crossed a network without TLS.
type Error struct {
	Credential string // what would have been sent
	Host       string
	Fix        string // how to turn TLS on
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s would go to %s without TLS, where anyone on the network can read it; %s, or pass --%s",
		e.Credential, e.Host, e.Fix, Flag)
}

// CheckAddress returns an *Error unless HOST:PORT, which is reached without TLS, is on loopback.
func CheckAddress(address, credential, fix string) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = (&url.URL{Host: address}).Hostname()
	}
	if isLoopback(host) {
		return nil
	}
	return &Error{Credential: credential, Host: address, Fix: fix}
}

// CheckURL returns an *Error unless u has TLS or is on loopback.
func CheckURL(u *url.URL, credential string) error {
	if u.Scheme == "https" {
		return nil
	}
	return CheckAddress(u.Host, credential, "use an https:// URL")
}

// isLoopback resolves no name, since a name may resolve otherwise when it is dialled.
func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.Unmap().IsLoopback()
}
