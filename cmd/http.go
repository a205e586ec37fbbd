package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/weirstream/weir/cmd/internal/metrics"
	"github.com/weirstream/weir/cmd/internal/settings"
	"github.com/weirstream/weir/cmd/internal/web"
	"github.com/weirstream/weir/internal/live"
)

const (
	defaultHTTP = "127.0.0.1:8090"
	httpOff     = "off"
)

// httpSettings has an empty address or advertise where the user gave none.
type httpSettings struct {
	address, advertise string
	token              *settings.Secret
}

func addHTTPFlags(flags *pflag.FlagSet) *httpSettings {
	s := &httpSettings{}
	flags.Var(settings.Parsed(&s.address, defaultHTTP, parseHTTP), "http", "`HOST:PORT` for the status page, probes, metrics and state queries, or off")
	s.token = settings.AddSecret(flags, "http-token", "`TOKEN` that every HTTP route but probes and metrics asks for; needed beyond loopback, and with a login to Kafka")
	flags.Var(settings.Parsed(&s.advertise, "", parseAdvertise), "advertise", "`HOST[:PORT]` at which other instances reach this one's HTTP routes (default: from --http)")
	return s
}

var hostName = regexp.MustCompile(`^[\w.-]{1,253}$`)

func isHost(text string) bool { return net.ParseIP(text) != nil || hostName.MatchString(text) }

func parseHTTP(text string) (string, error) {
	if strings.EqualFold(text, httpOff) {
		return httpOff, nil
	}
	host, port, _ := net.SplitHostPort(text) // an error leaves the port empty
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host != "" && !isHost(host) {
		return "", errors.New("use HOST:PORT, such as 127.0.0.1:8090, or :8090 for every interface, or off")
	}
	return text, nil
}

// parseAdvertise returns HOST:PORT, with the port 0 for the one that is listened on.
func parseAdvertise(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host = strings.Trim(text, "[]")
		port = "0"
	}
	_, err = strconv.ParseUint(port, 10, 16)
	if err != nil || !isHost(host) || strings.Trim(host, "0123456789") == "" || net.ParseIP(host).IsUnspecified() {
		return "", errors.New("use a HOST or HOST:PORT that other instances can reach, such as weir-0.weir:8090")
	}
	return net.JoinHostPort(host, port), nil
}

// serve answers HTTP until stop is called, about the instance that runs in the context that it returns. loggedIn
// says that the brokers ask the instance for a login.
func (s *httpSettings) serve(ctx context.Context, loggedIn bool, logger *slog.Logger) (_ context.Context, stop func(), _ error) {
	board := live.From(ctx)
	board.Release = version()
	ctx = live.With(ctx, board)
	if s.address == httpOff {
		return ctx, func() {}, nil
	}
	token, err := s.token.Read()
	if err != nil {
		return nil, nil, err
	}
	if token != strings.TrimSpace(token) || strings.ContainsFunc(token, unicode.IsControl) {
		return nil, nil, errors.New("--http-token cannot travel in a header; remove its line ends, control characters and outer spaces")
	}
	listener, err := s.listen(defaultHTTP)
	if err != nil {
		return nil, nil, failed(fmt.Errorf("serving HTTP: %w; give another --http, or --http off", err))
	}
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	board.Advertise, err = advertised(s.advertise, bound, net.InterfaceAddrs)
	if err != nil {
		return nil, nil, failed(errors.Join(err, listener.Close()))
	}
	logger.Info("serving HTTP", "address", bound.String(), "advertise", board.Advertise)
	access := web.Access{Bound: bound.Addr(), Names: []string{s.address, board.Advertise}, Token: token, LoggedIn: loggedIn}
	if why := access.LacksToken(); why != "" {
		logger.Warn("only probes and metrics are served, since this instance " + why + "; set --http-token for the status page and state queries")
	}
	return ctx, web.Serve(listener, web.Handler(board, metrics.Handler(board), access), logger), nil
}

// listen gives way only where the user chose no address, so that several instances start on one machine.
func (s *httpSettings) listen(usual string) (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(s.address, usual))
	if s.address == "" && errors.Is(err, syscall.EADDRINUSE) {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	return listener, err
}

// advertised prefers an interface's address to the machine's name, which other containers often cannot resolve.
func advertised(given string, bound netip.AddrPort, interfaces func() ([]net.Addr, error)) (string, error) {
	port := strconv.Itoa(int(bound.Port()))
	if host, ok := strings.CutSuffix(given, ":0"); ok {
		return host + ":" + port, nil
	}
	if given != "" || !bound.Addr().IsUnspecified() {
		return cmp.Or(given, bound.String()), nil
	}
	addresses, err := interfaces()
	if err != nil {
		return "", fmt.Errorf("finding this machine's address: %w; give it as --advertise", err)
	}
	best := net.IPv4(127, 0, 0, 1)
	for _, address := range addresses {
		if own, ok := address.(*net.IPNet); ok && own.IP.IsGlobalUnicast() && (best.IsLoopback() || best.To4() == nil && own.IP.To4() != nil) {
			best = own.IP
		}
	}
	return net.JoinHostPort(best.String(), port), nil
}
