package testserver

import (
	"cmp"
	"net/http"
)

// VictoriaMetrics keeps a century of data in dir or, if that is empty, in its own folder.
func VictoriaMetrics(dir string, flags ...string) Spec {
	return Spec{
		Program: "victoria-metrics",
		Args: func(s *Server) ([]string, error) {
			return append([]string{"-httpListenAddr", s.Addr(), "-storageDataPath", cmp.Or(dir, s.Dir+"/data"), "-retentionPeriod", "100y"}, flags...), nil
		},
		Ready: func(s *Server) error { return s.CallJSON(http.MethodGet, "/health", "", nil, nil) },
	}
}
