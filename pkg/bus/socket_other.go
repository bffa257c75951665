//go:build !linux

package bus

import "net"

func acknowledgeNow(net.Conn) {}
