package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// PostgresPassword is that of the user postgres.
const PostgresPassword = "correct-horse"

// Postgres has one database and one user, both named postgres. A setting is NAME=value.
// If cert is not nil, the server also speaks TLS.
func Postgres(cert *Certificate, settings ...string) Spec {
	return Spec{
		Program: "postgres",
		Stop:    syscall.SIGINT, // at SIGTERM it waits for its clients to leave
		Args: func(s *Server) ([]string, error) {
			args := []string{"-D", s.Dir + "/data", "-h", Host, "-p", strconv.Itoa(s.Port), "-k", "", "-c", "fsync=off"}
			if cert != nil {
				args = append(args, "-c", "ssl=on", "-c", "ssl_cert_file="+s.Dir+"/cert.pem", "-c", "ssl_key_file="+s.Dir+"/key.pem")
			}
			for _, setting := range settings {
				args = append(args, "-c", setting)
			}
			return args, nil
		},
		Prepare: func(s *Server, cmd *exec.Cmd) error {
			files := map[string]string{"password": PostgresPassword}
			if cert != nil {
				files["cert.pem"], files["key.pem"] = cert.CertPEM, cert.KeyPEM
			}
			return preparePostgres(s, cmd, files)
		},
		Ready: func(s *Server) error { _, err := s.SQL("SELECT 1"); return err },
	}
}

// preparePostgres makes the database at the first start. PostgreSQL will not run as root.
func preparePostgres(s *Server, cmd *exec.Cmd, files map[string]string) error {
	uid := os.Getuid()
	if uid == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ = strconv.Atoi(nobody.Uid) // a number on every Unix
		if cmd.SysProcAttr == nil {
			cmd.SysProcAttr = &syscall.SysProcAttr{}
		}
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(uid)}
	}
	if _, err := os.Stat(s.Dir + "/data"); err == nil {
		return nil
	}
	for name, content := range files {
		path, err := s.WriteFile(name, content)
		if err == nil {
			err = os.Chown(path, uid, -1)
		}
		if err != nil {
			return err
		}
	}
	if err := os.Chown(s.Dir, uid, -1); err != nil {
		return err
	}
	initdb := exec.Command(filepath.Join(filepath.Dir(cmd.Path), "initdb"),
		"-D", "data", "-U", "postgres", "--pwfile", "password", "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	initdb.Dir, initdb.SysProcAttr = s.Dir, cmd.SysProcAttr
	if output, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return nil
}

// SQL runs statements on a Postgres, and returns the last one's rows. A null is the empty text.
func (s *Server) SQL(statements string) (rows [][]string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgconn.Connect(ctx, "postgres://postgres:"+PostgresPassword+"@"+s.Addr()+"/postgres?sslmode=disable")
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, values := range results[len(results)-1].Rows {
		var row []string
		for _, value := range values {
			row = append(row, string(value))
		}
		rows = append(rows, row)
	}
	return rows, nil
}
