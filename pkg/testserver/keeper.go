package testserver

import (
	"fmt"
	"net/http"
	"os/exec"
)

// Keeper is EdgeX 4's core-keeper, found on the PATH. It keeps its data in the
// Redis, and announces changes on the MQTT broker.
func Keeper(redis, broker *Server) Spec {
	return Spec{
		Program: "core-keeper",
		Args: func(s *Server) ([]string, error) {
			_, err := s.WriteFile("configuration.yaml", fmt.Sprintf(`
Writable:
  LogLevel: WARN
  InsecureSecrets:
    DB: {SecretName: redisdb, SecretData: {username: "", password: ""}}
Service: {Host: %[1]s, Port: %[2]d, RequestTimeout: 30s, MaxResultCount: 1024}
Database: {Type: redisdb, Host: %[1]s, Port: %[3]d, Timeout: 5s}
MessageBus:
  {Type: mqtt, Protocol: mqtt, Host: %[1]s, Port: %[4]d, BaseTopicPrefix: edgex/configs, Optional: {ClientId: core-keeper}}
`, Host, s.Port, redis.Port, broker.Port))
			return []string{"-cd", s.Dir}, err
		},
		Prepare: func(_ *Server, cmd *exec.Cmd) error {
			cmd.Env = []string{"EDGEX_SECURITY_SECRET_STORE=false"}
			return nil
		},
		Ready: func(s *Server) error { return s.CallJSON(http.MethodGet, "/api/v3/ping", "", nil, nil) },
	}
}
