package testserver

import (
	"fmt"
	"strings"
)

// Redis has stock settings, apart from these extra lines of redis.conf. In them, {port} stands for
// the server's port.
func Redis(lines ...string) Spec {
	return Spec{Program: "redis-server", Args: func(s *Server) ([]string, error) {
		extra := strings.ReplaceAll(strings.Join(lines, "\n"), "{port}", fmt.Sprint(s.Port))
		path, err := s.WriteFile("redis.conf", fmt.Sprintf("bind %s\nport %d\n%s\n", Host, s.Port, extra))
		return []string{path}, err
	}}
}
