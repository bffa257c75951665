package app

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/edgehistorian/app-historian/"

// testSupport matches the packages that serve tests, and may import any other.
var testSupport = regexp.MustCompile(`^pkg/(e2e|testserver)|test$`)

// family gives pkg/store for pkg/store/block.
func family(dir string) string {
	parts := strings.Split(dir, "/")
	return path.Join(parts[:min(2, len(parts))]...)
}

func TestImportsPointDownTheTableInTheManual(t *testing.T) {
	root := os.DirFS("../..")
	manual, err := fs.ReadFile(root, "docs/architecture.md")
	require.NoError(t, err)
	rowOf := map[string]int{}
	for i, cell := range regexp.MustCompile("(?m)^\\| `[^|]+").FindAllString(string(manual), -1) {
		for _, name := range regexp.MustCompile(`\w+/[\w-]+`).FindAllString(cell, -1) {
			rowOf[name] = i
		}
	}
	for _, pattern := range []string{"cmd/*/*.go", "pkg/*/*.go", "pkg/*/*/*.go"} {
		files, err := fs.Glob(root, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files)
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") || testSupport.MatchString(path.Dir(file)) {
				continue
			}
			own := family(file)
			require.Contains(t, rowOf, own, "the table lacks a package")
			source, err := parser.ParseFile(token.NewFileSet(), "../../"+file, nil, parser.ImportsOnly)
			require.NoError(t, err)
			for _, spec := range source.Imports {
				name, isOurs := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
				switch {
				case strings.Contains(name, "goleveldb"):
					require.Equal(t, "pkg/store", own, "%s imports LevelDB", file)
				case isOurs && testSupport.MatchString(name):
					require.Equal(t, "cmd/historian-bench", own, "%s imports %s", file, name)
				case isOurs && strings.HasPrefix(name, "pkg/") && family(name) != own:
					require.Greater(t, rowOf[family(name)], rowOf[own], "%s imports %s", file, name)
				}
			}
		}
	}
}
