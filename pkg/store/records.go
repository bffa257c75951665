package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// Format names the layout of the records.
const Format = disk.Format

const restoreCommand = "restore"

// EachRecord visits every record of the store, in order of key: events, tables
// and all. Key and value are valid during the visit, which may take its time.
func (v *version) EachRecord(visit func(key, value []byte) error) error {
	var page []byte
	for keys := new(util.Range); keys != nil; {
		rest := keys
		page, keys = page[:0], nil
		err := v.scan(rest, false, func(key, value []byte) error {
			if len(page) >= stepBytes {
				keys = &util.Range{Start: append([]byte(nil), key...)}
				return errEnough
			}
			page = record.AppendText(record.AppendText(page, key), value)
			return nil
		})
		for r := record.NewReader(page); err == nil && len(r.Rest()) > 0; {
			err = visit(r.Bytes(), r.Bytes())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckEmpty returns nil if Restore would accept dir: it is absent, empty, or as an interrupted Restore left it.
func CheckEmpty(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || disk.Unfinished(dir) == restoreCommand {
		return nil
	}
	for _, entry := range entries {
		if entry.Name() != lostAndFound {
			return fmt.Errorf("the folder %s is not empty: it holds data (%s); choose an empty folder, or move that away", dir, entry.Name())
		}
	}
	return err
}

// lostAndFound is at the top of a fresh file system.
const lostAndFound = "lost+found"

// Restore makes a store of the records that fill puts, as EachRecord gave
// them, and verifies it. If it fails, it takes away what it has made.
// The store is encrypted with the key, unless that is nil.
func Restore(ctx context.Context, dir string, key *crypt.Key, fill func(put func(key, value []byte) error) error) error {
	if err := CheckEmpty(dir); err != nil {
		return err
	}
	_, absent := os.Stat(dir)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return disk.Explain(err)
	}
	files, err := disk.Lock(dir, false)
	if err != nil {
		return err
	}
	if err = restore(ctx, files, key, fill); err != nil {
		err = errors.Join(disk.Explain(err), files.RemoveStore())
		if absent != nil {
			err = errors.Join(err, os.Remove(dir))
		}
	}
	return errors.Join(err, files.Close())
}

func restore(ctx context.Context, f *disk.Folder, key *crypt.Key, fill func(put func(key, value []byte) error) error) error {
	s, err := offlineStore(f)
	if err := errors.Join(err, f.Begin(restoreCommand), f.RemoveDatabase(), f.WriteFormat()); err != nil {
		return err
	}
	if err := f.Adopt(key, s.log); err != nil {
		return err
	}
	db, err := openDatabase(f, s.budget.tableSize, 0, false)
	if err != nil {
		return err
	}
	var batch leveldb.Batch
	flush := func() error {
		defer batch.Reset()
		return errors.Join(ctx.Err(), db.Write(&batch, &opt.WriteOptions{Sync: true}))
	}
	err = fill(func(key, value []byte) error {
		if batch.Put(key, value); len(batch.Dump()) < stepBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil {
		err = s.migrate(db, nil)
	}
	if err := errors.Join(err, db.Shut(ErrClosed)); err != nil {
		return err
	}
	if err := s.emptyJournal(); err != nil {
		return err
	}
	if problems, err := verify(ctx, f); err != nil || len(problems) > 0 {
		return errors.Join(append(problems, err)...)
	}
	return f.Finish()
}
