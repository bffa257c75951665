package storetest

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// FlipBit changes a bit wherever a stopped store's tables hold these bytes.
func FlipBit(t testing.TB, dir string, within []byte) {
	tables, err := filepath.Glob(filepath.Join(dir, "*.ldb"))
	require.NoError(t, err)
	found := false
	for _, table := range tables {
		data, err := os.ReadFile(table)
		require.NoError(t, err)
		if at := bytes.Index(data, within); at >= 0 {
			data[at] ^= 1
			require.NoError(t, os.WriteFile(table, data, 0o600))
			found = true
		}
	}
	require.True(t, found)
}
