package storetest

import (
	"bytes"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/syndtr/goleveldb/leveldb/storage"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

// Disk is a disk.Disk in memory that knows which bytes have been synced.
type Disk struct {
	mu        sync.Mutex
	files     map[storage.FileDesc]*diskFile
	removed   map[storage.FileDesc]*diskFile // since the directory was last synced
	named     map[string][]byte              // the files that are not LevelDB's
	meta      storage.FileDesc
	before    func(Op) error
	size      int64
	leastFree int64
	// SkipJournalSync takes the sync out of commits. Set it before use.
	SkipJournalSync bool
	// StoreKey, unless nil, encrypts the store that OpenStore opens.
	StoreKey *crypt.Key
}

// Op is something about to be done to a file: create, write, sync, remove, rename, replace or name (in CURRENT).
type Op struct {
	Name string
	File storage.FileDesc
}

type diskFile struct {
	data   []byte
	synced int
}

// NewDisk returns an empty disk. The smaller it is, the sooner a store on it compacts.
func NewDisk(size int64) *Disk {
	return &Disk{
		files: map[storage.FileDesc]*diskFile{}, removed: map[storage.FileDesc]*diskFile{}, named: map[string][]byte{},
		size: size, leastFree: size,
	}
}

// Before sets what is called ahead of every Op. It may block, cut the power,
// or return an error, with which the Op then fails; a write, halfway.
func (d *Disk) Before(hook func(Op) error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.before = hook
}

// Cut says what a power cut does to the writes that are not synced.
type Cut int

// The cuts. All but Drop also bring back files whose removal was not synced.
const (
	Drop     Cut = iota // all are lost
	Tear                // a part from their start is kept
	Scramble            // the file has grown, but some sectors hold zeros or rubbish
	Keep                // all are kept, as when only the process dies
	Cuts
)

// AfterPowerCut returns the disk as it would be found if the power failed now. d itself goes on.
func (d *Disk) AfterPowerCut(cut Cut, r *rand.Rand) *Disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	after := NewDisk(d.size)
	after.meta, after.named, after.StoreKey = d.meta, maps.Clone(d.named), d.StoreKey
	if cut != Drop {
		maps.Copy(after.files, d.removed)
	}
	maps.Copy(after.files, d.files)
	for fd, file := range after.files {
		data := slices.Clip(file.data)
		switch unsynced := len(data) - file.synced; {
		case cut == Drop:
			data = slices.Clip(data[:file.synced])
		case cut == Tear:
			data = slices.Clip(data[:file.synced+r.IntN(unsynced+1)])
		case cut == Scramble && unsynced > 0:
			data = slices.Clone(data)
			from, mask := file.synced+r.IntN(unsynced), byte(r.IntN(2)*0xff)
			for i := from; i < min(len(data), from+512); i++ {
				data[i] = byte(r.Uint32()) & mask
			}
		}
		after.files[fd] = &diskFile{data, len(data)}
	}
	return after
}

// do runs the hook, and then change under the lock, with the hook's error.
func (d *Disk) do(name string, fd storage.FileDesc, change func(failed bool)) (err error) {
	d.mu.Lock()
	hook := d.before
	d.mu.Unlock()
	if hook != nil {
		err = hook(Op{name, fd})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	change(err != nil)
	return err
}

// Resize changes the disk's size, as other programs do by taking room, and starts LeastFree afresh.
func (d *Disk) Resize(size int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.size, d.leastFree = size, size-d.used()
}

// LeastFree is the least room that any write has left.
func (d *Disk) LeastFree() int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.leastFree
}

func (d *Disk) used() (used int64) {
	for _, file := range d.files {
		used += int64(len(file.data))
	}
	return used
}

// Usage implements disk.Disk.
func (d *Disk) Usage() (disk.Usage, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return disk.Usage{Used: d.used(), Free: max(0, d.size-d.used())}, nil
}

// HoldSpare implements disk.Disk.
func (*Disk) HoldSpare(int64) error { return nil }

// Create implements storage.Storage, as do the methods below.
func (d *Disk) Create(fd storage.FileDesc) (storage.Writer, error) {
	file := &diskFile{}
	err := d.do("create", fd, func(failed bool) {
		if !failed {
			d.files[fd] = file
			clear(d.removed)
		}
	})
	return diskWriter{d, fd, file}, err
}

// Remove deletes a file.
func (d *Disk) Remove(fd storage.FileDesc) error {
	return d.do("remove", fd, func(failed bool) {
		if file := d.files[fd]; file != nil && !failed {
			d.removed[fd] = file
			delete(d.files, fd)
		}
	})
}

// SetMeta names the manifest. It takes effect even if it fails, as a rename does whose sync fails.
func (d *Disk) SetMeta(fd storage.FileDesc) error {
	return d.do("name", fd, func(bool) { d.meta = fd })
}

// GetMeta returns the manifest.
func (d *Disk) GetMeta() (storage.FileDesc, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[d.meta] == nil {
		return storage.FileDesc{}, fs.ErrNotExist
	}
	return d.meta, nil
}

// List returns the files of some types.
func (d *Disk) List(types storage.FileType) ([]storage.FileDesc, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(d.files)), func(fd storage.FileDesc) bool { return fd.Type&types == 0 }), nil
}

// Open reads a file as it is now.
func (d *Disk) Open(fd storage.FileDesc) (storage.Reader, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[fd] == nil {
		return nil, fs.ErrNotExist
	}
	return diskReader{bytes.NewReader(d.files[fd].data)}, nil
}

// Lock admits everyone.
func (*Disk) Lock() (storage.Locker, error) { return noLock{}, nil }

// Log drops the line.
func (*Disk) Log(string) {}

// Close leaves the disk usable.
func (*Disk) Close() error { return nil }

type noLock struct{}

func (noLock) Unlock() {}

type diskReader struct{ *bytes.Reader }

func (diskReader) Close() error { return nil }

type diskWriter struct {
	disk *Disk
	fd   storage.FileDesc
	file *diskFile
}

func (w diskWriter) Write(data []byte) (int, error) {
	err := w.disk.do("write", w.fd, func(failed bool) {
		if failed {
			data = data[:len(data)/2]
		}
		w.file.data = append(w.file.data, data...)
		w.disk.leastFree = min(w.disk.leastFree, w.disk.size-w.disk.used())
	})
	return len(data), err
}

func (w diskWriter) Sync() error {
	return w.disk.do("sync", w.fd, func(failed bool) {
		if !failed && (!w.disk.SkipJournalSync || w.fd.Type != storage.TypeJournal) {
			w.file.synced = len(w.file.data)
		}
	})
}

func (diskWriter) Close() error { return nil }
