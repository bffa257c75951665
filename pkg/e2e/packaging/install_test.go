//go:build packaging

package packaging

import (
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

const (
	module      = "github.com/edgehistorian/app-historian"
	sampleEvent = `{"apiVersion":"v3","deviceName":"boiler","profileName":"p","sourceName":"s","origin":1700000000000000000,` +
		`"readings":[{"resourceName":"temp","valueType":"Float64","value":"2.150000e+01"}]}`
)

// requireStoresAnEvent starts the service in an empty folder, and reads back an event sent on the bus.
func requireStoresAnEvent(t *testing.T, program string, args func(settings []string) []string) *testserver.Server {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := testserver.Start(t, testserver.Spec{
		Program: program,
		Args: func(s *testserver.Server) ([]string, error) {
			return args(append(broker.Settings(), fmt.Sprint("SERVICE_PORT=", s.Port), "SERVICE_SERVERBINDADDR="+testserver.Host)), nil
		},
	})
	awaitReply(t, service, "/api/v3/status", `"connected":true`)
	broker.SendRaw([]byte(sampleEvent))
	awaitReply(t, service, "/api/v3/reading/all", "2.150000e+01")
	return service
}

func awaitReply(t *testing.T, service *testserver.Server, path, want string) {
	e2e.Await(t, func() error {
		response, err := http.Get("http://" + service.Addr() + path)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && !strings.Contains(string(body), want) {
			return fmt.Errorf("%s gave %s", path, body)
		}
		return err
	})
}

// requireRunsAnywhere runs a binary with no environment but its settings, and reads the event again after a restart.
func requireRunsAnywhere(t *testing.T, command ...string) {
	service := requireStoresAnEvent(t, "env", func(settings []string) []string {
		return slices.Concat([]string{"-i"}, settings, command)
	})
	require.NoError(t, service.Restart())
	awaitReply(t, service, "/api/v3/event/device/name/boiler", `"origin":1700000000000000000`)
	awaitReply(t, service, "/api/v3/aggregate?device=boiler&resource=temp&func=max", `"max":[21.5]`)
}

// TestArchives builds every architecture, or those in ARCHES. It runs each, under QEMU if it is not this machine's.
func TestArchives(t *testing.T) {
	dist := t.TempDir()
	run(t, nil, "make", "dist", "VERSION=1.2.3", "DIST="+dist)
	machines := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64, "armv7": elf.EM_ARM}
	emulators := map[string]string{"amd64": "qemu-x86_64-static", "arm64": "qemu-aarch64-static", "armv7": "qemu-arm-static"}
	for arch := range strings.FieldsSeq(cmp.Or(os.Getenv("ARCHES"), "amd64 arm64 armv7")) {
		dir := filepath.Join(dist, "app-historian_1.2.3_linux_"+arch)
		run(t, nil, "tar", "-C", dist, "-xzf", dir+".tar.gz")
		require.FileExists(t, filepath.Join(dir, "app-historian.service"))
		binary := filepath.Join(dir, "app-historian")
		file, err := elf.Open(binary)
		require.NoError(t, err)
		require.Equal(t, machines[arch], file.Machine)
		require.Nil(t, file.Section(".interp"), "the binary is static")
		require.NoError(t, file.Close())
		t.Run(arch, func(t *testing.T) {
			command := []string{binary}
			if arch != runtime.GOARCH {
				command = []string{testserver.Need(t, emulators[arch]), binary}
			}
			require.Contains(t, run(t, nil, command[0], append(command[1:], "--version")...), "1.2.3")
			requireRunsAnywhere(t, command...)
		})
	}
}

// TestGoInstall installs the last commit from a local clone. Other modules come from the module cache.
func TestGoInstall(t *testing.T) {
	dir := t.TempDir()
	origin := filepath.Join(dir, "origin")
	run(t, nil, "git", "init", "-q", "--bare", "-b", "main", origin)
	run(t, nil, "git", "-C", origin, "fetch", "-q", "--update-shallow", root(t), "HEAD:main")
	run(t, nil, "git", "-C", origin, "tag", "v0.1.0", "main")
	run(t, nil, "go", "mod", "download")
	run(t, []string{
		"GOBIN=" + dir, "GOMODCACHE=" + filepath.Join(dir, "modules"), "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0",
		"GOPROXY=file://" + run(t, nil, "go", "env", "GOMODCACHE") + "/cache/download", "GONOPROXY=" + module, "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://" + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", module+"/cmd/app-historian@v0.1.0")
	requireRunsAnywhere(t, filepath.Join(dir, "app-historian"))
}
