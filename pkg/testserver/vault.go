package testserver

import "net/http"

// VaultToken is the root token of Vault.
const VaultToken = "test-root-token"

// Vault is unsealed and keeps its data in memory. As in EdgeX, secret/ is a key-value store of version 1.
func Vault() Spec {
	return Spec{
		Program: "vault",
		Args: func(s *Server) ([]string, error) {
			return []string{"server", "-dev", "-dev-kv-v1", "-dev-no-store-token", "-log-level=warn",
				"-dev-root-token-id=" + VaultToken, "-dev-listen-address=" + s.Addr()}, nil
		},
		Ready: func(s *Server) error {
			return s.CallJSON(http.MethodGet, "/v1/sys/mounts/secret", VaultToken, nil, nil)
		},
	}
}
