package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// unfinishedFile names the command that is at work on the folder, or that was interrupted.
const unfinishedFile = "UNFINISHED"

// Unfinished returns the command that left the folder half-done, or "".
func Unfinished(dir string) string {
	command, _ := os.ReadFile(filepath.Join(dir, unfinishedFile))
	return string(command)
}

// CheckFinished refuses a folder that a command has left half-done.
func CheckFinished(dir string) error {
	if command := Unfinished(dir); command != "" {
		return fmt.Errorf("`app-historian %s` did not finish in this folder; run it again", command)
	}
	return nil
}

// Begin puts a command on record until Finish is called.
func (f *Folder) Begin(command string) error {
	return WriteSynced(f.Dir, unfinishedFile, []byte(command))
}

// Finish ends what Begin began.
func (f *Folder) Finish() error {
	return errors.Join(os.Remove(filepath.Join(f.Dir, unfinishedFile)), SyncPath(f.Dir))
}
