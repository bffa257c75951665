package bus

import (
	"net"
	"syscall"
)

// acknowledgeNow sends the TCP acknowledgement that Linux would hold back for 40 ms. Until it comes,
// stock Mosquitto holds back its next small packet too (Nagle's algorithm).
func acknowledgeNow(conn net.Conn) {
	if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil {
		// Without it we are only slower.
		_ = raw.Control(func(fd uintptr) { _ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) })
	}
}
