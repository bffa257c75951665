package crypt_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/ldb"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

var (
	table = storage.FileDesc{Type: storage.TypeTable, Num: 7}
	key   = storetest.Key("store")
)

func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func readAll(t *testing.T, files storage.Storage) []byte {
	file, err := files.Open(table)
	require.NoError(t, err)
	data, err := io.ReadAll(file)
	require.NoError(t, err)
	return data
}

func encrypted(t *testing.T) (raw *storetest.Disk, files storage.Storage) {
	raw = storetest.NewDisk(1 << 30)
	files, err := raw.Under(key)
	require.NoError(t, err)
	return raw, files
}

func TestAnyStretchOfAFileReadsAsItWasWritten(t *testing.T) {
	_, files := encrypted(t)
	r := rand.New(rand.NewPCG(1, 1))
	for _, size := range []int{0, 1, 32<<10 - 1, 32 << 10, 32<<10 + 1, 64 << 10, 200_000} {
		content := randomBytes(size)
		w, err := files.Create(table)
		require.NoError(t, err)
		for rest := content; len(rest) > 0; {
			n, err := w.Write(rest[:min(len(rest), r.IntN(70_000)>>r.IntN(12))])
			require.NoError(t, err)
			rest = rest[n:]
		}
		require.Equal(t, content, readAll(t, files))
		file, err := files.Open(table)
		require.NoError(t, err)
		for range 50 {
			start := r.IntN(size + 1)
			got := make([]byte, 1+r.IntN(70_000))
			n, err := file.ReadAt(got, int64(start))
			require.Equal(t, content[start:min(size, start+len(got))], got[:n])
			require.Equal(t, n < len(got), err != nil)
		}
	}
}

func TestAReusedFileNumberGetsAnotherKeyStream(t *testing.T) {
	raw, files := encrypted(t)
	require.NoError(t, ldb.WriteFile(files, table, make([]byte, 32)))
	first := readAll(t, raw)
	require.NoError(t, ldb.WriteFile(files, table, make([]byte, 32)))
	require.NotContains(t, string(readAll(t, raw)), string(first[len(first)-16:]))
}

func TestAFileDecryptsAsTheManualSays(t *testing.T) {
	raw, files := encrypted(t)
	content := randomBytes(100_000)
	require.NoError(t, ldb.WriteFile(files, table, content))

	sealed, err := raw.ReadFile("KEYRING")
	require.NoError(t, err)
	text, err := key.Unseal(sealed)
	require.NoError(t, err)
	var ring struct{ DataKeys []struct{ ID, Key []byte } }
	require.NoError(t, json.Unmarshal(text, &ring))
	require.Len(t, ring.DataKeys[0].Key, 32)
	block, err := aes.NewCipher(ring.DataKeys[0].Key)
	require.NoError(t, err)

	file := readAll(t, raw)
	require.Equal(t, "HENC"+string(ring.DataKeys[0].ID), string(file[:12]))
	var got []byte
	for at := 0; at < len(file); at += 64 + 32<<10 {
		got = append(got, file[at+64:min(len(file), at+64+32<<10)]...)
	}
	cipher.NewCTR(block, file[12:28]).XORKeyStream(got, got)
	require.Equal(t, content, got)
}

func TestALostFirstSectorSpoilsOnlyItsOwnBytes(t *testing.T) {
	raw, files := encrypted(t)
	content := randomBytes(100_000)
	require.NoError(t, ldb.WriteFile(files, table, content))
	damaged := readAll(t, raw)
	clear(damaged[:4096])
	require.NoError(t, ldb.WriteFile(raw, table, damaged))
	require.Equal(t, content[4096:], readAll(t, files)[4096:])
}

func TestAFileOfAnotherStoreIsRefusedAndNotTakenForDamage(t *testing.T) {
	raw, files := encrypted(t)
	otherRaw, other := encrypted(t)
	require.NoError(t, ldb.WriteFile(other, table, []byte("content")))
	require.NoError(t, ldb.WriteFile(raw, table, readAll(t, otherRaw)))
	_, err := files.Open(table)
	require.ErrorContains(t, err, "another store")
}

func TestWhatMakesAKey(t *testing.T) {
	text := "0123456789abcdef0123456789abcdef"
	newKey := func(material string) *crypt.Key {
		key, err := crypt.NewKey([]byte(material))
		require.NoError(t, err)
		return key
	}
	require.Equal(t, newKey(text).Export(), newKey(text+"\r\n").Export(), "a file and a secret give one key")
	binary := "\xff" + text[:30]
	require.NotEqual(t, newKey(binary+"\n").Export(), newKey(binary+" ").Export(), "every random byte counts")
	_, err := crypt.NewKey([]byte(text[:31] + "\n"))
	require.ErrorContains(t, err, "at least 32")
	require.Equal(t, "<key> <key>", fmt.Sprintf("%v %#v", key, key))

	_, err = crypt.ReadKey(text)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NotContains(t, err.Error(), text)
	long := filepath.Join(t.TempDir(), "long")
	require.NoError(t, os.WriteFile(long, randomBytes(1<<20), 0o600))
	_, err = crypt.ReadKey(long)
	require.ErrorContains(t, err, "no key file")
}

// partsOf returns an archive, and its size after each part.
func partsOf(t testing.TB, parts ...string) (archive []byte, ends map[int]bool) {
	file, err := os.Create(filepath.Join(t.TempDir(), "archive"))
	require.NoError(t, err)
	defer file.Close()
	ends = map[int]bool{}
	for _, part := range parts {
		w, err := key.BeginPart(file)
		require.NoError(t, err)
		_, err = io.WriteString(w, part)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		archive, err = os.ReadFile(file.Name())
		require.NoError(t, err)
		ends[len(archive)] = true
	}
	return archive, ends
}

func readParts(archive []byte) (string, error) {
	r, err := key.ReadParts(bytes.NewReader(archive))
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(r)
	return string(content), err
}

func TestAChangedOrShortenedPartIsRefused(t *testing.T) {
	archive, ends := partsOf(t, "one ", "", "two")
	got, err := readParts(archive)
	require.NoError(t, err)
	require.Equal(t, "one two", got)
	for at := range archive {
		_, err := readParts(archive[:at])
		require.Equal(t, ends[at], err == nil, "cut to %d: %v", at, err)
		changed := bytes.Clone(archive)
		changed[at] ^= 4
		got, err := readParts(changed)
		require.True(t, err != nil || got == "one two", "changed at %d", at)
	}
}

func FuzzParts(f *testing.F) {
	archive, _ := partsOf(f, "one", "one")
	f.Add(archive)
	f.Fuzz(func(t *testing.T, data []byte) {
		got, _ := readParts(data)
		require.Empty(t, bytes.ReplaceAll([]byte(got), []byte("one"), nil))
	})
}

func TestNoPowerCutTakesAJournalsLabel(t *testing.T) {
	raw, files := encrypted(t)
	journal := storage.FileDesc{Type: storage.TypeJournal, Num: 1}
	w, err := files.Create(journal)
	require.NoError(t, err)
	_, err = w.Write([]byte("a first write, which is not synced"))
	require.NoError(t, err)
	r := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		after, err := raw.AfterPowerCut(storetest.Scramble, r).Under(key)
		require.NoError(t, err)
		file, err := after.Open(journal)
		require.NoError(t, err)
		require.False(t, file.(interface{ IsUndecipherable() bool }).IsUndecipherable())
	}
}
