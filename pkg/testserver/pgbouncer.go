package testserver

import (
	"fmt"
	"os"
	"strings"
)

// PgBouncer pools the connections to a Postgres in transaction mode, with these extra lines of its settings.
func PgBouncer(postgres *Server, lines ...string) Spec {
	return Spec{Program: "pgbouncer", Args: func(s *Server) ([]string, error) {
		users, err := s.WriteFile("users.txt", fmt.Sprintf("%q %q\n", "postgres", PostgresPassword))
		if err != nil {
			return nil, err
		}
		settings, err := s.WriteFile("pgbouncer.ini", strings.Join(append([]string{
			"[databases]",
			fmt.Sprintf("postgres = host=%s port=%d", Host, postgres.Port),
			"[pgbouncer]",
			"listen_addr = " + Host,
			fmt.Sprintf("listen_port = %d", s.Port),
			"unix_socket_dir =",
			"auth_type = scram-sha-256",
			"auth_file = " + users,
			"pool_mode = transaction",
		}, lines...), "\n")+"\n")
		if os.Getuid() == 0 { // it will not run as root
			return []string{"--user", "nobody", settings}, err
		}
		return []string{settings}, err
	}}
}
