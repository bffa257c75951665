package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// NeedConsole returns the folder of the console's source. If `make console` has
// not been run, the test is skipped or, with CI=true, fails.
func NeedConsole(t testing.TB) string {
	t.Helper()
	testserver.Need(t, "node")
	root, err := Root()
	require.NoError(t, err)
	for _, path := range []string{"page/console.html", "web/node_modules"} {
		if _, err := os.Stat(filepath.Join(root, "pkg/console", path)); err != nil {
			testserver.Lack(t, "`make console`")
		}
	}
	return filepath.Join(root, "pkg/console/web")
}
