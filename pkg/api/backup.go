package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/edgehistorian/app-historian/pkg/backup"
)

// BackupSizeHeader gives a backup's rough size in bytes, for showing progress.
const BackupSizeHeader = "X-Estimated-Length"

func (a *API) backupRoutes() []Route {
	return []Route{{http.MethodGet, Base + "/backup", Admin, a.backup}}
}

func (a *API) backup(w http.ResponseWriter, r *http.Request) error {
	download := &backupDownload{w: w, size: a.services.Store.Stats().Bytes}
	err := backup.Write(download, a.services.Store)
	if err == nil || !download.begun {
		return err
	}
	if r.Context().Err() == nil {
		a.log.Errorf("A backup broke off: %v", err)
	}
	panic(http.ErrAbortHandler) // so that no client takes the part for the whole
}

// backupDownload sends its headers with the first byte, until when an error can still be answered.
type backupDownload struct {
	w     http.ResponseWriter
	size  int64
	begun bool
}

func (d *backupDownload) Write(data []byte) (int, error) {
	if !d.begun {
		header := d.w.Header()
		header.Set("Content-Type", "application/octet-stream")
		header.Set("Content-Disposition", time.Now().UTC().Format(`attachment; filename="historian-20060102-150405.backup"`))
		header.Set("Cache-Control", "no-store")
		header.Set(BackupSizeHeader, fmt.Sprint(d.size))
		d.begun = true
	}
	return d.w.Write(data)
}
