package testserver

import (
	"cmp"
	"fmt"
	"net/http"
)

// InfluxDB is a 1.x server with no database yet. It keeps its data in dir or, if that is empty, in its own folder.
func InfluxDB(dir string) Spec {
	return Spec{
		Program: "influxd",
		Args: func(s *Server) ([]string, error) {
			rpc, err := FreePort()
			if err != nil {
				return nil, err
			}
			path, err := s.WriteFile("influxdb.conf", fmt.Sprintf(`reporting-disabled = true
bind-address = "%[1]s:%[2]d"
[meta]
dir = "%[3]s/meta"
[data]
dir = "%[3]s/data"
wal-dir = "%[3]s/wal"
query-log-enabled = false
[monitor]
store-enabled = false
[http]
bind-address = "%[4]s"
log-enabled = false
`, Host, rpc, cmp.Or(dir, s.Dir), s.Addr()))
			return []string{"-config", path}, err
		},
		Ready: func(s *Server) error { return s.CallJSON(http.MethodGet, "/ping", "", nil, nil) },
	}
}
