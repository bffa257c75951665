package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/backup"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// standardStream, in place of a file's name, is standard input or output.
const standardStream = "-"

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "save the running service's store as one file", ArgsUsage: "FILE",
		Description: "The FILE - is standard output.",
		Flags:       append(clientFlags(), &cli.StringFlag{Name: "dir", Usage: "back up the stopped store in `DIR` instead"}, keyFlag()),
		Action: func(ctx context.Context, c *cli.Command) error {
			if c.NArg() != 1 {
				return usageError(c, "name one file to write")
			}
			if c.Args().First() == standardStream && isTerminal(c.Root().Writer) {
				return usageError(c, "a backup is not text; send it to a file or a pipe, and give docker exec no -t")
			}
			if c.IsSet("dir") {
				return backUpStopped(ctx, c)
			}
			return backUpRunning(ctx, c)
		},
	}
}

func backUpRunning(ctx context.Context, c *cli.Command) error {
	reply, err := serviceOf(c).Call(ctx, http.MethodGet, api.Base+"/backup", nil)
	if _, refused := errors.AsType[*client.RefusalError](err); refused {
		return err
	} else if err != nil {
		return fmt.Errorf("%w; give the service's --url, or --dir for a stopped store", err)
	}
	defer reply.Body.Close()
	size, _ := strconv.ParseInt(reply.Header.Get(api.BackupSizeHeader), 10, 64) // only for show
	return saveBackup(c, reply.Body, size)
}

func backUpStopped(ctx context.Context, c *cli.Command) error {
	dir, key, err := locateStore(ctx, c)
	if err != nil {
		return err
	}
	return viewStopped(dir, key, func(s *store.Store, _ *store.View) error {
		r, w := io.Pipe()
		defer r.Close()
		defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
		go func() { w.CloseWithError(backup.Write(w, s)) }()
		return saveBackup(c, r, s.Stats().Bytes)
	})
}

func saveBackup(c *cli.Command, from io.Reader, size int64) error {
	meter := &byteMeter{progress: newProgress(c.Root().ErrWriter), of: size}
	from = io.TeeReader(from, meter)
	defer meter.clear()
	path := c.Args().First()
	if path == standardStream {
		if err := backup.Check(io.TeeReader(from, c.Root().Writer)); err != nil {
			return fmt.Errorf("the backup is not whole: %w", err)
		}
		meter.say("Wrote %s; its checksum is good.", humanize.IBytes(uint64(meter.done)))
		return nil
	}
	if err := backup.Save(path, from); err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	meter.clear()
	_, err := fmt.Fprintf(c.Root().Writer, "Wrote %s, %s; its checksum is good.\n",
		path, humanize.IBytes(uint64(meter.done)))
	return err
}

// byteMeter counts the bytes that pass.
type byteMeter struct {
	*progress
	done, of int64
}

func (m *byteMeter) Write(data []byte) (int, error) {
	m.done += int64(len(data))
	m.show("%s of about %s", humanize.IBytes(uint64(m.done)), humanize.IBytes(uint64(max(m.of, m.done))))
	return len(data), nil
}

func restoreCommand() *cli.Command {
	command := offlineCommand("restore", "check a backup, and make a store of it in an empty folder", func(ctx context.Context, c *cli.Command, dir string, key *crypt.Key) error {
		if c.NArg() != 1 {
			return usageError(c, "name one backup file")
		}
		path := c.Args().First()
		if path == standardStream && isTerminal(os.Stdin) {
			return usageError(c, "standard input is a terminal; send the backup to it, and give docker exec no -t")
		}
		if err := restore(ctx, path, dir, key); err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		_, err := fmt.Fprintf(c.Root().Writer, "Restored %s to %s, and verified it.\n", path, dir)
		return err
	}, earlierKeyFlags()...)
	command.ArgsUsage = "FILE"
	command.Description = "The FILE - is standard input."
	return command
}

func restore(ctx context.Context, path, dir string, key *crypt.Key) (err error) {
	file := os.Stdin
	if path != standardStream {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer file.Close()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return backup.Restore(ctx, file, dir, key)
	}
	return backup.RestoreStream(ctx, file, dir, key)
}
