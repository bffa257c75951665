package packaging

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func root(t *testing.T) string {
	dir, err := e2e.Root()
	require.NoError(t, err)
	return dir
}

// run runs a program at the repository's top, and returns its output.
func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(testserver.Need(t, program), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = root(t), append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %v\n%s%s", program, args, out, &stderr)
	return string(bytes.TrimSpace(out))
}

type composeService struct {
	Command, Entrypoint []string
	Environment         map[string]string
	User                string
	Scale               *int
	DependsOn           map[string]any `json:"depends_on"`
	Networks            map[string]struct{ Aliases []string }
	ReadOnly            bool `json:"read_only"`
	Ports               []struct {
		HostIP string `json:"host_ip"`
		Target int
	}
	Volumes []struct{ Source, Target string }
}

func compose(t *testing.T, files ...string) map[string]composeService {
	args := []string{"--project-directory", "."}
	for _, file := range files {
		args = append(args, "-f", file)
	}
	var project struct{ Services map[string]composeService }
	require.NoError(t, json.Unmarshal([]byte(run(t, nil, "docker-compose", append(args, "config", "--format", "json")...)), &project))
	return project.Services
}

func TestComposeVariants(t *testing.T) {
	const v3, secure = "res/compose/edgex-3.1.yml", "res/compose/secure.yml"
	for name, variant := range map[string]struct {
		files                          []string
		provider, store, secure, check string
	}{
		"4.0":        {nil, "keeper", "edgex-secret-store", "false", "none"},
		"3.1":        {[]string{v3}, "consul", "edgex-vault", "false", "none"},
		"4.0 secure": {[]string{secure}, "keeper", "edgex-secret-store", "true", "auto"},
		"3.1 secure": {[]string{v3, secure}, "consul", "edgex-vault", "true", "auto"},
	} {
		t.Run(name, func(t *testing.T) {
			s := compose(t, append([]string{"docker-compose.yml"}, variant.files...)...)["app-historian"]
			require.Contains(t, strings.Join(s.Command, " "), "-cp="+variant.provider+".http://edgex-core-"+variant.provider)
			require.Equal(t, variant.store, s.Environment["SECRETSTORE_HOST"])
			require.Equal(t, variant.secure, s.Environment["EDGEX_SECURITY_SECRET_STORE"])
			require.Equal(t, variant.check, s.Environment["HISTORIAN_AUTH_MODE"])
			require.Contains(t, s.Command, "--registry")
			require.True(t, s.ReadOnly)
			require.Len(t, s.Ports, 1)
			require.Equal(t, "127.0.0.1", s.Ports[0].HostIP)
			require.Equal(t, "/data", s.Volumes[0].Target)
		})
	}
}

// EdgeX's wait script runs its bootstrapper in our environment, and then its own arguments.
// The bootstrapper reads EDGEX_ variables as any service does, and fails if one names a provider.
func TestSecureStartLeavesTheWaitScriptAlone(t *testing.T) {
	const v3, secure = "res/compose/edgex-3.1.yml", "res/compose/secure.yml"
	for _, overlays := range [][]string{{secure}, {v3, secure}, {secure, v3}} {
		s := compose(t, append([]string{"docker-compose.yml"}, overlays...)...)["app-historian"]
		for name := range s.Environment {
			if strings.HasPrefix(name, "EDGEX_") {
				require.Equal(t, "EDGEX_SECURITY_SECRET_STORE", name, overlays)
			}
		}
		line := strings.Join(slices.Concat(s.Entrypoint, s.Command), " ")
		require.Regexp(t, `^/bin/sh /edgex-init/ready_to_run_wait_install.sh /app-historian -cp=\S+ --registry$`, line)
		require.Equal(t, "edgex-security-secretstore-setup", s.Environment["CLIENTS_SECURITY_SECRETSTORE_SETUP_HOST"])
	}
}

func TestInPlaceOfCoreData(t *testing.T) {
	s := compose(t, "docker-compose.yml", "res/compose/secure.yml", "res/compose/as-core-data.yml")["app-historian"]
	require.Equal(t, "core-data", s.Environment["EDGEX_SERVICE_KEY"])
	require.Contains(t, s.Networks["edgex-network"].Aliases, s.Environment["SERVICE_HOST"])
	for _, port := range s.Ports {
		require.Equal(t, "127.0.0.1", port.HostIP)
		require.Equal(t, s.Environment["SERVICE_PORT"], fmt.Sprint(port.Target))
	}
	stack := compose(t, standIn(t, "core-data"), "res/compose/stack/no-core-data.yml")
	require.Equal(t, new(0), stack["core-data"].Scale)
}

// standIn writes a stack with EdgeX's service names. Compose refuses an overlay that names any other.
func standIn(t *testing.T, services ...string) string {
	text := "name: edgex\nservices:\n"
	for _, service := range services {
		text += fmt.Sprintf("  %s: {image: stand-in}\n", service)
	}
	path := filepath.Join(t.TempDir(), "stack.yml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestStackOverlays(t *testing.T) {
	const dir = "res/compose/stack/"
	v3 := compose(t, standIn(t, "consul", "security-secretstore-setup", "security-proxy-setup"), dir+"secure-3.1.yml")
	require.Contains(t, v3["security-secretstore-setup"].Environment["EDGEX_ADD_KNOWN_SECRETS"], "redisdb[app-historian]")

	v4 := compose(t, standIn(t, "mqtt-broker", "core-common-config-bootstrapper", "security-secretstore-setup", "security-proxy-setup"),
		dir+"secure-4.0.yml", dir+"durable.yml", dir+"durable-secure.yml")
	require.Contains(t, v4["security-secretstore-setup"].Environment["EDGEX_ADD_KNOWN_SECRETS"], "message-bus[app-historian]")
	settings := v4["mqtt-broker"].Volumes[0]
	require.Equal(t, "/etc/mosquitto", settings.Target)
	require.FileExists(t, filepath.Join(settings.Source, filepath.Base(v4["mqtt-broker"].Environment["ENTRYPOINT"])))
	require.FileExists(t, filepath.Join(settings.Source, filepath.Base(v4["mqtt-broker"].Command[2])))
}
