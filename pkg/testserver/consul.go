package testserver

import (
	"errors"
	"fmt"
	"net/http"
)

// Consul is a single server that keeps its data in memory, so a restart empties
// it. The extra lines are HCL.
func Consul(lines ...string) Spec {
	return Spec{
		Program: "consul",
		Args: func(s *Server) ([]string, error) {
			rpc, rpcErr := FreePort()
			gossip, gossipErr := FreePort()
			args := []string{"agent", "-dev", "-bind", Host, "-client", Host, "-log-level", "warn", "-hcl", fmt.Sprintf(
				"disable_update_check = true\nconnect { enabled = false }\n"+
					"ports { http = %d, server = %d, serf_lan = %d, serf_wan = -1, dns = -1, grpc = -1 }", s.Port, rpc, gossip)}
			for _, line := range lines {
				args = append(args, "-hcl", line)
			}
			return args, errors.Join(rpcErr, gossipErr)
		},
		Ready: func(s *Server) error {
			var leader string
			if err := s.CallJSON(http.MethodGet, "/v1/status/leader", "", nil, &leader); err != nil || leader != "" {
				return err
			}
			return errors.New("no leader yet")
		},
	}
}
