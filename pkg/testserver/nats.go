package testserver

import (
	"fmt"
	"strings"
)

// NATS has JetStream on and stock settings, apart from these extra lines of its configuration file.
func NATS(lines ...string) Spec {
	return Spec{Program: "nats-server", Args: func(s *Server) ([]string, error) {
		path, err := s.WriteFile("nats.conf", fmt.Sprintf("listen: %q\njetstream { store_dir: %q }\n%s\n",
			s.Addr(), s.Dir, strings.Join(lines, "\n")))
		return []string{"-c", path}, err
	}}
}
