package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
)

// The ports lie below those that outgoing connections are given, so none of these takes one before its server is up.
const firstPort, ports = 10000, 10000

var (
	portOffset = rand.Uint32N(ports)
	portsTried atomic.Uint32
)

// FreeAddress returns a free address on loopback, another each time, for a server that must know its own beforehand.
func FreeAddress() (address string, err error) {
	for range 100 {
		var listener net.Listener
		address = fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%ports)
		listener, err = net.Listen("tcp", address)
		if err == nil {
			return address, listener.Close()
		}
	}
	return "", fmt.Errorf("finding a free port: %w", err)
}
