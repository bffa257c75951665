package packaging

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestMain(m *testing.M) { e2e.Main(m) }

// gatewayTemplate has the shape of the one that EdgeX's proxy-setup writes: each route asks /auth first.
const gatewayTemplate = `server {
  listen %[1]s;
  location /auth {
    internal;
    proxy_pass %[2]s;
    proxy_pass_request_body off;
    proxy_set_header Content-Length "";
  }
  location /other {
    proxy_pass %[2]s;
  }
  location /app-historian {
    rewrite /app-historian/(.*) /$1 break;
    proxy_pass %[3]s;
    auth_request /auth;
  }
}
`

// gatewayMain keeps all of nginx's files in one folder.
const gatewayMain = `master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  include %s/*.template;
}
`

// startGateway runs the overlay's command for nginx, with the container's paths moved into a folder.
func startGateway(t *testing.T, nginx composeService, auth, historian string) *testserver.Server {
	program := testserver.Need(t, "nginx")
	return testserver.Start(t, testserver.Spec{
		Program: nginx.Command[0],
		Args: func(s *testserver.Server) ([]string, error) {
			moved := strings.NewReplacer("$$", "$", "/etc/nginx", s.Dir, "/var/run", s.Dir+"/run",
				"/docker-entrypoint.sh nginx", fmt.Sprintf("%s -e stderr -p %s -c nginx.conf", program, s.Dir))
			require.NoError(t, os.MkdirAll(filepath.Join(s.Dir, "templates"), 0o750))
			_, err := s.WriteFile("templates/routes.template", fmt.Sprintf(gatewayTemplate, s.Addr(), auth, historian))
			require.NoError(t, err)
			templates := moved.Replace(nginx.Environment["NGINX_ENVSUBST_TEMPLATE_DIR"])
			_, err = s.WriteFile("nginx.conf", fmt.Sprintf(gatewayMain, templates))
			return []string{nginx.Command[1], moved.Replace(nginx.Command[2])}, err
		},
	})
}

func TestGatewayTakesImports(t *testing.T) {
	nginx := compose(t, standIn(t, "nginx", "security-proxy-setup"), "res/compose/stack/gateway.yml")["nginx"]
	require.Contains(t, nginx.DependsOn, "security-proxy-setup", "which writes the route that nginx is to read")
	auth := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer good" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer auth.Close()
	service := e2e.Start(t)
	gateway := startGateway(t, nginx, auth.URL, service.URL)
	require.NoError(t, gateway.Restart())

	table := "time,note\n"
	for i := range 4 {
		table += fmt.Sprintf("%d,%s\n", 1_700_000_000+i, strings.Repeat("x", 1<<20))
	}
	file := filepath.Join(t.TempDir(), "oven.csv")
	require.NoError(t, os.WriteFile(file, []byte(table), 0o600))
	url := "http://" + gateway.Addr() + "/app-historian"
	outcome := e2e.Run(t, nil, "import", file, "--url", url, "--token", "good")
	require.Zero(t, outcome.ExitCode, outcome.Stderr)
	require.Equal(t, 4, service.Count("reading/count"))

	require.Contains(t, e2e.Run(t, nil, "import", file, "--url", url).Stderr, "401")
	require.ErrorContains(t, gateway.CallJSON(http.MethodPost, "/other", "good", table[:1100<<10], nil), "413")
}
