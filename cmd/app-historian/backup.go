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
)

func backupCommand() *cli.Command {
	return &cli.Command{
		Name: "backup", Usage: "save the running service's store as one file", ArgsUsage: "FILE",
		Flags: append(clientFlags(), &cli.StringFlag{Name: "dir", Usage: "back up the stopped store in `DIR` instead"}),
		Action: func(ctx context.Context, c *cli.Command) error {
			if c.NArg() != 1 {
				return usageError(c, "name one file to write")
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
	return viewStopped(c.String("dir"), nil, func(s *store.Store, _ *store.View) error {
		r, w := io.Pipe()
		defer r.Close()
		defer context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })()
		go func() { w.CloseWithError(backup.Write(w, s)) }()
		return saveBackup(c, r, s.Stats().Bytes)
	})
}

func saveBackup(c *cli.Command, from io.Reader, size int64) error {
	meter := &byteMeter{progress: newProgress(c.Root().ErrWriter), of: size}
	err := backup.Save(c.Args().First(), io.TeeReader(from, meter))
	if meter.clear(); err != nil {
		return fmt.Errorf("no backup was written: %w", err)
	}
	_, err = fmt.Fprintf(c.Root().Writer, "Wrote %s, %s; its checksum is good.\n", c.Args().First(), humanize.IBytes(uint64(meter.done)))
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
	command := offlineCommand("restore", "check a backup, and make a store of it in an empty folder", func(ctx context.Context, c *cli.Command, dir string) error {
		if c.NArg() != 1 {
			return usageError(c, "name one backup file")
		}
		file, err := os.Open(c.Args().First())
		if err != nil {
			return err
		}
		defer file.Close()
		if err := backup.Restore(ctx, file, dir); err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		_, err = fmt.Fprintf(c.Root().Writer, "Restored %s to %s, and verified it.\n", file.Name(), dir)
		return err
	})
	command.ArgsUsage = "FILE"
	return command
}
