package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// policy lets the page load its own files and ask its own instance. Trusted Types make the browser refuse any text
// that a script would have it parse as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Access says who is answered.
type Access struct {
	// Bound is the address that the server listens on.
	Bound netip.Addr
	// Names are the HOST:PORT by which a server on loopback may be called, besides localhost and loopback addresses.
	Names []string
	// Token is empty where none is set.
	Token string
	// LoggedIn says that the instance logs in to Kafka. Other users of the machine may then have no right to its data.
	LoggedIn bool
}

// LacksToken says why the private routes are closed for want of a token, or returns "".
func (a Access) LacksToken() string {
	switch {
	case a.Token != "":
		return ""
	case !a.Bound.IsLoopback():
		return "listens beyond loopback and has no token"
	case a.LoggedIn:
		return "logs in to Kafka and has no token"
	}
	return ""
}

// screen applies the rules that hold for every route.
func (a Access) screen(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		if r.ContentLength != 0 {
			header.Set("Connection", "close") // or the server would read the body to reuse the connection
		}
		switch {
		case a.Bound.IsLoopback() && !a.isCalled(r.Host):
			refuse(w, http.StatusForbidden, "the Host header names another machine; call this instance localhost, or give that name as --advertise")
		case len(r.RequestURI) > maxURL:
			refuse(w, http.StatusRequestURITooLong, fmt.Sprintf("the URL is too long; keep it within %d bytes", maxURL))
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			header.Set("Allow", "GET, HEAD")
			refuse(w, http.StatusMethodNotAllowed, "every route only reads; use GET")
		case r.ContentLength != 0:
			refuse(w, http.StatusRequestEntityTooLarge, "no route takes a body; send none")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isCalled keeps out a web page whose own name was made to resolve to loopback. The port is free, for tunnels.
func (a Access) isCalled(host string) bool {
	name := hostOf(host)
	if address, err := netip.ParseAddr(name); err == nil && address.IsLoopback() {
		return true
	}
	return name == "localhost" || name != "" && slices.ContainsFunc(a.Names, func(own string) bool { return hostOf(own) == name })
}

func hostOf(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

// private guards the routes that show users' data or cost CPU.
func (a Access) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case a.LacksToken() != "":
			refuse(w, http.StatusForbidden, "this instance "+a.LacksToken()+"; start it with --http-token or --http-token-file")
		case isFromAnotherSite(r):
			refuse(w, http.StatusForbidden, "a page of another site made this request; open the address itself")
		case a.Token != "" && !sameSecret(tokenOf(r), a.Token):
			w.Header().Add("WWW-Authenticate", `Basic realm="weir", charset="UTF-8"`)
			w.Header().Add("WWW-Authenticate", `Bearer realm="weir"`)
			refuse(w, http.StatusUnauthorized, "the token is missing or wrong; send the value of --http-token as a Bearer token, or as the password of any user")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isFromAnotherSite lets a link through. Other requests could start a profile, with a login that the browser has kept.
func isFromAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// sameSecret compares digests, because ConstantTimeCompare returns early when lengths differ.
func sameSecret(given, secret string) bool {
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}
