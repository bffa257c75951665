package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// offlineAction gets the data folder, and its key or nil.
type offlineAction func(ctx context.Context, c *cli.Command, dir string, key *crypt.Key) error

// offlineCommand works on the data folder of a stopped service.
func offlineCommand(name, usage string, action offlineAction, flags ...cli.Flag) *cli.Command {
	dirFlag := &cli.StringFlag{Name: "dir", Usage: "the data folder `DIR`", DefaultText: "as in the settings"}
	return &cli.Command{
		Name: name, Usage: usage, Flags: slices.Concat([]cli.Flag{dirFlag, keyFlag()}, flags, fileFlags()),
		Action: func(ctx context.Context, c *cli.Command) error {
			dir, key, err := locateStore(ctx, c)
			if err != nil {
				return err
			}
			err = action(ctx, c, dir, key)
			if errors.Is(err, store.ErrLocked) {
				return fmt.Errorf("%w, %s; stop the service first", store.ErrLocked, dir)
			}
			return err
		},
	}
}

func verifyCommand() *cli.Command {
	return offlineCommand("verify", "read all of a stopped store, and list any damage", func(ctx context.Context, c *cli.Command, dir string, key *crypt.Key) error {
		problems, err := store.Verify(ctx, dir, key)
		printProblems(c.Root().Writer, problems)
		switch {
		case err != nil:
			return err
		case len(problems) > 0:
			return fmt.Errorf("%w; run `app-historian repair --dir %s`, or restore a backup", store.ErrDamaged, dir)
		}
		_, err = fmt.Fprintln(c.Root().Writer, "The store is sound.")
		return err
	})
}

func printProblems(w io.Writer, problems []error) {
	for _, problem := range problems {
		fmt.Fprintln(w, problem)
	}
}

func repairCommand() *cli.Command {
	return offlineCommand("repair", "save all that is readable in a damaged store, and list what is lost", func(ctx context.Context, c *cli.Command, dir string, key *crypt.Key) error {
		report, err := store.Repair(ctx, dir, key)
		w := c.Root().Writer
		if printProblems(w, report.Problems); err != nil {
			return err
		}
		if len(report.Problems) == 0 {
			_, err = fmt.Fprintln(w, "The store is sound, and nothing was changed.")
			return err
		}
		fmt.Fprintf(w, "\nRepaired. The store holds %d events with %d readings.\n", report.Events, report.Readings)
		if report.Events > 0 {
			fmt.Fprintf(w, "The last of them arrived at %s.\n", originText(report.LastArrival.UnixNano()))
		}
		if report.Aside != "" {
			fmt.Fprintf(w, "The damaged files are kept in %s; delete it when you are done with them.\n", report.Aside)
		}
		return printLosses(w, report.Lost)
	})
}

func printLosses(w io.Writer, losses []store.Loss) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if len(losses) == 0 {
		fmt.Fprintln(table, "No event is known to be lost.")
	} else {
		fmt.Fprintln(table, "\nDEVICE\tFROM\tTO\tEVENTS LOST\tROLLED-UP READINGS LOST")
	}
	for _, loss := range losses {
		fmt.Fprintf(table, "%q\t%s\t%s\t%d\t%d\n", loss.Device, originText(loss.Span.Start), originText(loss.Span.End), loss.Events, loss.Rollups)
	}
	fmt.Fprintln(table, "\nWhat left no trace cannot be listed: check the newest readings, your rules, and that recent deletes still hold.")
	return table.Flush()
}

func originText(origin int64) string { return time.Unix(0, origin).UTC().Format(time.RFC3339Nano) }

// viewStopped shows all of a stopped store.
func viewStopped(dir string, key *crypt.Key, look func(*store.Store, *store.View) error) error {
	s, err := store.OpenReadOnly(dir, key)
	if err != nil {
		return err
	}
	view, err := s.View(nil)
	if err == nil {
		err = look(s, view)
		view.Close()
	}
	return errors.Join(err, s.Close())
}

func statsCommand() *cli.Command {
	return offlineCommand("stats", "sum up a stopped store, by device", func(_ context.Context, c *cli.Command, dir string, key *crypt.Key) error {
		return viewStopped(dir, key, func(s *store.Store, view *store.View) error { return printStats(c.Root().Writer, s, view) })
	})
}

func printStats(w io.Writer, s *store.Store, view *store.View) error {
	type sum struct {
		events, readings int64
		span             event.Span
	}
	devices, all := map[string]*sum{}, &sum{}
	for _, stream := range view.Streams {
		totals, err := view.Totals(stream)
		if err != nil {
			return err
		} else if totals.Events == 0 {
			continue
		}
		if devices[stream.Device] == nil {
			devices[stream.Device] = &sum{span: event.Never}
		}
		for _, to := range []*sum{all, devices[stream.Device]} {
			*to = sum{to.events + totals.Events, to.readings + totals.Readings, to.span.Union(totals.EventSpan)}
		}
	}
	stats := s.Stats()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "Format\t%s\nSize\t%s\nSegments\t%d\nEvents\t%d\nReadings\t%d\nDevices\t%d\nSeries\t%d\nDead letters\t%d\n",
		store.Format, humanize.IBytes(uint64(stats.Bytes)), stats.Segments, all.events, all.readings, len(devices), stats.Series, s.DeadLetters().Stats().Entries)
	fmt.Fprintf(table, "Encrypted\t%t\n", s.Key() != nil)
	fmt.Fprintln(table, "\nDEVICE\tEVENTS\tREADINGS\tFIRST\tLAST")
	for _, name := range slices.Sorted(maps.Keys(devices)) {
		d := devices[name]
		fmt.Fprintf(table, "%q\t%d\t%d\t%s\t%s\n", name, d.events, d.readings, originText(d.span.Start), originText(d.span.End))
	}
	return table.Flush()
}

func dumpCommand() *cli.Command {
	command := offlineCommand("dump", "print a stopped store's events as JSON Lines, a few devices at a time", func(ctx context.Context, c *cli.Command, dir string, key *crypt.Key) error {
		if c.Bool("records") && c.IsSet("device") {
			return usageError(c, "--records cannot be narrowed by --device")
		}
		return viewStopped(dir, key, func(_ *store.Store, view *store.View) (err error) {
			out := bufio.NewWriterSize(c.Root().Writer, 64<<10)
			if c.Bool("records") {
				err = view.EachRecord(func(key, value []byte) error {
					_, err := fmt.Fprintf(out, "%c %x %x\n", key[0], key[1:], value)
					return errors.Join(err, ctx.Err())
				})
			} else {
				err = dumpEvents(ctx, out, view, c.StringSlice("device"))
			}
			return errors.Join(err, out.Flush())
		})
	},
		&cli.StringSliceFlag{Name: "device", Usage: "only the device `NAME`"},
		&cli.BoolFlag{Name: "records", Usage: "print the raw records instead: kind, key and value in hex"},
	)
	command.DisableSliceFlagSeparator = true
	return command
}

// dumpEvents sweeps, since keeping to the order of arrival would open every stream's block again and again.
func dumpEvents(ctx context.Context, out *bufio.Writer, view *store.View, devices []string) error {
	wanted := func(device string) bool { return len(devices) == 0 || slices.Contains(devices, device) }
	return new(store.Sweep).Run(view, store.FollowLimits{Events: 1 << 24, Bytes: 8 << 20}, wanted, func(e *event.Event) error {
		_, err := out.Write(append(wire.AppendEvent(out.AvailableBuffer(), e, false), '\n'))
		return cmp.Or(err, ctx.Err())
	})
}
