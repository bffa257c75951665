//go:build packaging

package packaging

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// buildah holds the flags that give it a storage of its own, with no need for a daemon or a registry.
type buildah []string

func (b buildah) run(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, nil, "buildah", slices.Concat(b, args)...)
}

// assemble makes an image of this machine's BusyBox, as Alpine has, and further programs.
func (b buildah) assemble(t *testing.T, name string, programs ...string) {
	dir := t.TempDir()
	for _, folder := range []string{"bin", "tmp"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, folder), 0o755))
	}
	for _, program := range append(programs, "busybox") {
		path := testserver.Need(t, program)
		run(t, nil, "cp", "-L", path, filepath.Join(dir, "bin"))
		libraries := regexp.MustCompile(`/\S+`).FindAllString(run(t, nil, "ldd", path), -1)
		run(t, nil, "cp", slices.Concat([]string{"-L", "--parents"}, libraries, []string{dir})...)
	}
	for applet := range strings.FieldsSeq(run(t, nil, "busybox", "--list")) {
		if applet != "busybox" {
			require.NoError(t, os.Symlink("busybox", filepath.Join(dir, "bin", applet)))
		}
	}
	container := b.run(t, "from", "scratch")
	b.run(t, "copy", container, dir, "/")
	b.run(t, "config", "--env", "PATH=/bin:/goroot/bin", "--env", "GOPROXY=off", "--env", "GOMODCACHE=/modules", "--env", "GOCACHE=/cache", container)
	b.run(t, "commit", "--rm", container, name)
}

// addNPM lets an image run the npm that is mounted at /npm, on the cache alone. It returns the folder to mount.
func (b buildah) addNPM(t *testing.T, image string) string {
	script := filepath.Join(t.TempDir(), "npm")
	require.NoError(t, os.WriteFile(script, []byte("#!/bin/sh\nexec node /npm/bin/npm-cli.js --offline --cache /npm-cache \"$@\"\n"), 0o755))
	container := b.run(t, "from", "--pull-never", image)
	b.run(t, "copy", container, script, "/bin/npm")
	b.run(t, "config", "--env", "npm_config_registry="+run(t, nil, "npm", "config", "get", "registry"), container)
	b.run(t, "commit", "--rm", container, image)
	cli, err := filepath.EvalSymlinks(testserver.Need(t, "npm"))
	require.NoError(t, err)
	return filepath.Dir(filepath.Dir(cli))
}

// TestImage needs root. Its build images borrow this machine's Go, Node and caches.
func TestImage(t *testing.T) {
	e2e.NeedConsole(t) // which has filled npm's cache
	b := buildah{"--storage-driver", "vfs", "--root", t.TempDir(), "--runroot", t.TempDir()}
	b.assemble(t, "localhost/base")
	b.assemble(t, "localhost/build", "make", "bash")
	b.assemble(t, "localhost/node", "node")
	npm := b.addNPM(t, "localhost/node")
	run(t, nil, "go", "mod", "download")
	b.run(t, "bud", "--isolation", "chroot", "--format", "docker", "--pull-never", "-t", "localhost/app-historian",
		"--build-arg", "BUILD_IMAGE=localhost/build", "--build-arg", "BASE_IMAGE=localhost/base",
		"--build-arg", "NODE_IMAGE=localhost/node", "-v", npm+":/npm:ro", "-v", run(t, nil, "npm", "config", "get", "cache")+":/npm-cache",
		"-v", run(t, nil, "go", "env", "GOROOT")+":/goroot:ro",
		"-v", run(t, nil, "go", "env", "GOMODCACHE")+":/modules",
		"-v", run(t, nil, "go", "env", "GOCACHE")+":/cache", ".")

	var image struct {
		Docker struct {
			Config struct {
				Entrypoint  []string
				Healthcheck struct{ Test []string }
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(b.run(t, "inspect", "localhost/app-historian")), &image))
	container := b.run(t, "from", "--pull-never", "localhost/app-historian")
	inside := func(settings []string, command ...string) []string {
		args := []string{"run", "--isolation", "chroot"}
		for _, setting := range settings {
			args = append(args, "--env", setting)
		}
		return slices.Concat(args, []string{container, "--"}, command)
	}
	require.Equal(t, "2002:2001", b.run(t, inside(nil, "sh", "-c", "echo $(id -u):$(id -g)")...))

	service := requireStoresAnEvent(t, "buildah", func(settings []string) []string {
		return slices.Concat(b, inside(settings, image.Docker.Config.Entrypoint...))
	})
	b.run(t, inside([]string{fmt.Sprint("SERVICE_PORT=", service.Port)}, "sh", "-c", image.Docker.Config.Healthcheck.Test[1])...)
	require.Contains(t, b.run(t, inside(nil, "find", "/data", "-user", "2002", "-name", "CURRENT")...), "CURRENT")
	require.Contains(t, b.run(t, inside(nil, "wget", "-q", "-O-", "http://"+service.Addr()+"/")...), `<div id="app">`)
}
