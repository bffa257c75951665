package main

import (
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/procfs/blockdevice"
	"golang.org/x/sys/unix"
)

// diskWrites flushes every cache and returns the bytes written so far to the
// disk that holds dir, or NaN if that is no block device. It counts the file
// system's journal, which no process is charged for, but also every other writer.
func diskWrites(dir string) (float64, error) {
	unix.Sync()
	var folder unix.Stat_t
	if err := unix.Stat(dir, &folder); err != nil {
		return 0, &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	devices, err := blockdevice.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	all, err := devices.ProcDiskstats()
	for _, device := range all {
		if unix.Mkdev(device.MajorNumber, device.MinorNumber) == uint64(folder.Dev) { //nolint:unconvert // narrower on some systems
			return float64(device.WriteSectors) * 512, nil
		}
	}
	return math.NaN(), err
}

// settledSize is folderSize once it stands still, as LevelDB removes tables a little after it has replaced them.
func (b *bench) settledSize(dir string) (size int64, err error) {
	for before := int64(-1); size != before && err == nil; {
		if before, err = size, b.sleep(100*time.Millisecond); err == nil {
			size, err = folderSize(dir)
		}
	}
	return size, err
}

// dropFromCache has the kernel forget what it holds in memory of the files under dir.
func dropFromCache(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := file.Sync(); err != nil {
			return err
		}
		return unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
	})
}

// folderSize is the bytes of the files under dir, which may come and go meanwhile.
func folderSize(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		if os.IsNotExist(err) {
			return nil
		}
		return err
	})
	return size, err
}
