package kv

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/util"
)

func TestATableThatTakesARemovedOnesNumberIsNotReadFromItsCache(t *testing.T) {
	files := storage.NewMemStorage()
	db, err := Open(files, Options(64<<10, 8<<10))
	require.NoError(t, err)
	defer db.Close()
	flush := func() {
		tx, err := db.OpenTransaction() // which first makes a table of the journal
		require.NoError(t, err)
		tx.Discard()
	}
	require.NoError(t, db.Put([]byte("kept"), nil, nil))
	flush()
	require.NoError(t, db.Delete([]byte("gone"), nil))
	flush()
	_, err = db.Get([]byte("gone"), nil)
	require.ErrorIs(t, err, leveldb.ErrNotFound)

	require.NoError(t, db.CompactRange(*util.BytesPrefix([]byte("g")))) // which leaves nothing of the newest table
	require.Eventually(t, func() bool {
		tables, _ := files.List(storage.TypeTable)
		return len(tables) == 1
	}, time.Minute, time.Millisecond)
	require.NoError(t, db.CompactRange(*util.BytesPrefix([]byte("k"))))
	_, err = db.Get([]byte("kept"), nil)
	require.NoError(t, err)
}
