package e2e_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

// filesHolding returns the files under root in which the text stands.
func filesHolding(t *testing.T, root, text string) (paths []string) {
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path) // a folder, or a file that has gone meanwhile
		if bytes.Contains(content, []byte(text)) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func requireRefusal(t *testing.T, outcome e2e.Outcome, why string) {
	t.Helper()
	require.Equal(t, 1, outcome.ExitCode)
	require.Contains(t, outcome.Stderr, why)
}

func TestAStoreIsEncryptedAndItsKeyRotated(t *testing.T) {
	t.Parallel()
	const device, tokens = "secret-kiln", "HISTORIAN_AUTH_MODE=token"
	first, second := storetest.KeyFile(t, "first"), storetest.KeyFile(t, "second")
	service := e2e.Start(t, tokens)
	dir, elsewhere := service.StoreDir(), t.TempDir()
	token := func(flags ...string) string {
		outcome := e2e.Run(t, nil, append([]string{"token", "--role", "admin", "--dir", dir}, flags...)...)
		require.Zero(t, outcome.ExitCode, outcome.Stderr)
		return strings.TrimSpace(outcome.Stdout)
	}
	restart := func(settings ...string) {
		service.Kill()
		service.Settings = append([]string{tokens}, settings...)
		require.NoError(t, service.Start())
	}
	service.Token = token()
	client := []string{"HISTORIAN_URL=" + service.URL, "HISTORIAN_TOKEN=" + service.Token}
	service.Post(frozenEvent(device, "temp", "900", 0)).Expect(http.StatusCreated)
	tokenKey, err := os.ReadFile(filepath.Join(dir, "token.key"))
	require.NoError(t, err)
	require.NotEmpty(t, filesHolding(t, dir, device))

	restart("HISTORIAN_STORE_KEYFILE=" + first)
	service.Post(frozenEvent(device, "temp", "901", 1)).Expect(http.StatusCreated)
	backup := filepath.Join(elsewhere, "backup")
	require.Zero(t, e2e.Run(t, client, "backup", backup).ExitCode)

	restart("HISTORIAN_STORE_KEYFILE="+first, "HISTORIAN_RETENTION_ARCHIVEDIR="+elsewhere,
		"HISTORIAN_RETENTION_MAXAGE=1s", "HISTORIAN_RETENTION_INTERVAL=1s")
	var archives []string
	e2e.Await(t, func() error {
		archives, _ = filepath.Glob(filepath.Join(elsewhere, "*.jsonl.gz.enc"))
		return expect(true, len(archives) > 0 && service.Count("event/count") == 0)
	})

	restart("HISTORIAN_STORE_KEYFILE="+second, "HISTORIAN_STORE_PREVIOUSKEYFILE="+first)
	restart("HISTORIAN_STORE_KEYFILE=" + second)
	service.Token = token("--key-file", second)
	archives, _ = filepath.Glob(filepath.Join(elsewhere, "*.jsonl.gz.enc"))
	load := func(flags ...string) e2e.Outcome {
		return e2e.Run(t, client, append(append([]string{"import"}, flags...), archives...)...)
	}
	requireRefusal(t, load(), "no key was given")
	requireRefusal(t, load("--key-file", second), "the key is wrong")
	require.Zero(t, load("--key-file", second, "--keys-of", dir).ExitCode)
	require.Equal(t, 2, service.Count("event/count"))
	require.Empty(t, filesHolding(t, dir, device))
	require.Empty(t, filesHolding(t, elsewhere, device))
	require.Empty(t, filesHolding(t, dir, string(tokenKey)))
	service.Stop()

	requireRefusal(t, e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + dir}), "HISTORIAN_STORE_KEYFILE")
	requireRefusal(t, e2e.Run(t, []string{"HISTORIAN_STORE_DIR=" + dir, "HISTORIAN_STORE_KEYFILE=" + first}), "the key is wrong")
	require.Contains(t, e2e.Run(t, []string{"HISTORIAN_STORE_KEYFILE=" + second}, "dump", "--dir", dir).Stdout, device)

	for _, keys := range [][]string{{first}, {second, "--previous-key-file", first}, {second, "--keys-of", dir}} {
		restored := t.TempDir()
		mustRun(t, 0, append([]string{"restore", backup, "--dir", restored, "--key-file"}, keys...)...)
		require.Empty(t, filesHolding(t, restored, device))
		require.Contains(t, e2e.Run(t, nil, "stats", "--dir", restored, "--key-file", keys[0]).Stdout, device)
	}
}
