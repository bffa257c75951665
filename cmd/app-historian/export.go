package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/api"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:                      "export",
		Usage:                     "write readings as CSV, or events as JSON Lines",
		Description:               "A TIME is RFC 3339 (2025-03-01T08:00:00Z), relative (-1h, -7d) or Unix nanoseconds.",
		DisableSliceFlagSeparator: true,
		Flags: append([]cli.Flag{
			&cli.StringSliceFlag{Name: "device", Usage: "only the device `NAME`"},
			&cli.StringSliceFlag{Name: "resource", Usage: "only the resource `NAME`"},
			&cli.StringFlag{Name: "start", Usage: "from `TIME`"},
			&cli.StringFlag{Name: "end", Usage: "up to and including `TIME`"},
			choiceFlag("format", "`FORMAT`: csv, or jsonl, which loses nothing (default: by the name of --out, else csv)", "csv", "jsonl"),
			choiceFlag("layout", "CSV's `LAYOUT`: long for a row per reading (the default), or wide for a column per resource", "long", "wide"),
			&cli.StringFlag{Name: "timezone", Usage: "write CSV's times in `ZONE`, such as Europe/Berlin", DefaultText: "UTC"},
			&cli.BoolFlag{Name: "bom", Usage: "start a CSV with the mark by which Excel knows UTF-8"},
			&cli.StringFlag{Name: "out", Usage: "write to `FILE`, compressed if it ends in .gz", DefaultText: "standard output"},
		}, clientFlags()...),
		Action: runExport,
	}
}

func runExport(ctx context.Context, c *cli.Command) error {
	path := c.String("out")
	query := url.Values{"download": {"true"}, "device": c.StringSlice("device"), "resource": c.StringSlice("resource")}
	if name := strings.TrimSuffix(path, ".gz"); strings.HasSuffix(name, ".jsonl") || strings.HasSuffix(name, ".ndjson") {
		query.Set("format", "jsonl")
	}
	for _, name := range []string{"start", "end", "format", "layout", "timezone", "bom"} {
		if c.IsSet(name) {
			query.Set(name, fmt.Sprint(c.Value(name)))
		}
	}
	reply, err := serviceOf(c).Call(ctx, http.MethodGet, api.Base+"/export?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	m := &exportMeter{progress: newProgress(c.Root().ErrWriter), csv: query.Get("format") != "jsonl"}
	defer m.clear()
	m.total, _ = strconv.ParseInt(reply.Header.Get("X-Total-Count"), 10, 64) // 0 when it is not known
	body := io.TeeReader(reply.Body, m)
	if path == "" || path == standardStream {
		m.terminal = false // the rows may be on the same screen
		_, err = io.Copy(c.Root().Writer, body)
	} else {
		err = save(path, body)
	}
	if err != nil {
		return fmt.Errorf("the export is not whole: %w", err)
	}
	m.say("Exported %s rows (%s)", humanize.Comma(m.rows()), humanize.IBytes(m.bytes))
	return nil
}

// save replaces a regular file only once the new one is whole.
func save(path string, content io.Reader) (err error) {
	draft := path + ".partial"
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		draft = path
	}
	file, err := os.Create(draft)
	if err != nil {
		return err
	}
	if strings.HasSuffix(path, ".gz") {
		zip := gzip.NewWriter(file)
		_, err = io.Copy(zip, content)
		err = errors.Join(err, zip.Close())
	} else {
		_, err = io.Copy(file, content)
	}
	if draft == path {
		return errors.Join(err, file.Close())
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}

// exportMeter counts the rows that pass.
type exportMeter struct {
	*progress
	csv, quoted  bool
	lines, total int64
	bytes        uint64
}

func (m *exportMeter) Write(data []byte) (int, error) {
	m.bytes += uint64(len(data))
	for rest, more := data, true; more; m.quoted = m.quoted != more {
		part := rest
		if more = false; m.csv { // a line break between quotes ends no row
			part, rest, more = bytes.Cut(rest, []byte(`"`))
		}
		if !m.quoted {
			m.lines += int64(bytes.Count(part, []byte("\n")))
		}
	}
	if rows := m.rows(); m.total > 0 {
		m.show("Exporting: %d%%, %s rows", min(100*rows/m.total, 100), humanize.Comma(rows))
	} else {
		m.show("Exporting: %s rows", humanize.Comma(rows))
	}
	return len(data), nil
}

func (m *exportMeter) rows() int64 {
	if m.csv {
		return max(m.lines-1, 0)
	}
	return m.lines
}
