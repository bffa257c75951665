package app_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
)

// Node-RED's InfluxDB node sends its credentials only as the parameters u and p.
func TestATokenAsInfluxDBsPasswordParameter(t *testing.T) {
	service := e2e.Start(t, "HISTORIAN_AUTH_MODE=token", "WRITABLE_LOGLEVEL=TRACE")
	made := e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + service.StoreDir()}, "token", "--role", "admin")
	token := strings.TrimSpace(made.Stdout)
	require.NotEmpty(t, token)
	credentials := "?u=node-red&p=" + token

	reply := service.Call(http.MethodGet, "/query"+credentials+"&q=SHOW+DATABASES", "").Expect(http.StatusOK)
	require.Contains(t, string(reply.Body), "edgex")
	service.Call(http.MethodPost, "/query"+credentials+"&q=SELECT", "").Expect(http.StatusBadRequest)
	service.Call(http.MethodGet, "/query"+credentials+"x&q=SHOW+DATABASES", "").Expect(http.StatusUnauthorized)
	service.Call(http.MethodGet, "event/count"+credentials, "").Expect(http.StatusUnauthorized)

	service.Stop()
	require.Contains(t, service.Log(), "level=DEBUG")
	require.NotContains(t, service.Log(), token)
}
