package e2e_test

import (
	"net/http"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestTheInfluxClientWorks(t *testing.T) {
	program := testserver.Need(t, "influx")
	service := e2e.Start(t, "HISTORIAN_AUTH_MODE=token")
	token := func(role string) string {
		return strings.TrimSpace(e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + service.StoreDir()}, "token", "--role", role).Stdout)
	}
	service.Token = token("operator")
	for _, e := range someEvents(t, 3) {
		service.Post(e).Expect(http.StatusCreated)
	}
	address, err := url.Parse(service.URL)
	require.NoError(t, err)
	influx := func(password, statement string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, "-host", address.Hostname(), "-port", address.Port(), "-username", "viewer",
			"-password", password, "-database", "edgex", "-format", "csv", "-execute", statement)
		cmd.Env = []string{"HOME=" + t.TempDir()}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	viewer := token("viewer")
	out, err := influx(viewer, "SHOW MEASUREMENTS; SELECT count(value) FROM sensor0 GROUP BY device SLIMIT 1")
	require.NoError(t, err, out)
	require.Equal(t, "name,name\nmeasurements,sensor0\nname,tags,time,count\nsensor0,device=A-device-0,0,1\n", out)
	out, err = influx(viewer, "SELECT sample(value, 2) FROM sensor0")
	require.Error(t, err)
	require.Contains(t, out, "the function sample(value, 2)")
	out, err = influx("wrong", "SHOW MEASUREMENTS")
	require.Error(t, err)
	require.Contains(t, out, "401")
}
