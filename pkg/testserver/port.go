package testserver

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Servers get ports from firstPort on, and the same number of ports above those are their claims.
// All lie below the ones that the kernel hands out, so no connection takes one by chance.
const firstPort, ports = 12000, 10000

// claims keeps the listeners from the collector, which would close them.
var claims sync.Map

// FreePort returns a port that nothing listens on. While this process lives, no call in any
// process returns it again, so it stays free while its server starts or is stopped.
func FreePort() (port int, err error) {
	for range 100 {
		port = firstPort + 2*rand.IntN(ports/2) // Vault takes the next one too
		var listener net.Listener
		if listener, err = listen(port + ports); err != nil {
			continue
		}
		claims.Store(port, listener)
		if listener, err = listen(port); err == nil {
			return port, listener.Close()
		}
	}
	return 0, err
}

func listen(port int) (net.Listener, error) {
	return net.Listen("tcp", net.JoinHostPort(Host, strconv.Itoa(port)))
}
