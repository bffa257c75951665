package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/importer"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

var delimiters = map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t', "pipe": '|'}

func importCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "load CSV files, exports, archives, or core-data's history",
		ArgsUsage: "FILE... | CORE_DATA_URL",
		Description: "A file is checked to its end before any of it is stored, and importing again stores nothing twice.\n" +
			"The FILE - is standard input.",
		DisableSliceFlagSeparator: true,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "device", Usage: "store under the device `NAME`; from core-data, take only that device", DefaultText: "the file's device column, else its name"},
			&cli.StringFlag{Name: "timezone", Usage: "the `ZONE` of times that state none, such as Europe/Berlin or +01:00", DefaultText: "UTC"},
			choiceFlag("date-order", "the `ORDER` of dates such as 01/02/2025: dmy, mdy or ymd", "dmy", "mdy", "ymd"),
			choiceFlag("decimal", "the decimal `MARK`: point or comma", "point", "comma"),
			choiceFlag("delimiter", "the `NAME` of what parts the cells: comma, semicolon, tab or pipe", "comma", "semicolon", "tab", "pipe"),
			&cli.StringFlag{Name: "encoding", Usage: "the `NAME` of the file's encoding, such as windows-1252", DefaultText: "by its byte order mark, else UTF-8"},
			&cli.IntFlag{Name: "header", Usage: "the `LINE` that names the columns", HideDefault: true},
			&cli.StringFlag{Name: "time-column", Usage: "the `NAME` or number of the column of dates"},
			choiceFlag("time-unit", "the `UNIT` of times that are numbers: s, ms, us, ns or excel", "s", "ms", "us", "ns", "excel"),
			&cli.StringSliceFlag{Name: "missing", Usage: "a further `TEXT` that stands for no value, such as -9999"},
			choiceFlag("treat-as", "`KIND`: new or repeated data goes through rules, and restored or foreign data does not; repeated or restored data, which this store once held, is taken out of rollups (default: by the file)", "new", "repeated", "restored", "foreign"),
			&cli.BoolFlag{Name: "skip-bad", Usage: "leave out lines that cannot be read, and name them"},
			&cli.BoolFlag{Name: "dry-run", Usage: "only check, and say how the file would be read"},
			&cli.StringFlag{Name: "source-token", Sources: cli.EnvVars("HISTORIAN_SOURCE_TOKEN"), Usage: "a `TOKEN` for core-data in secure mode"},
			keyFlag(),
		}, append(earlierKeyFlags(), clientFlags()...)...),
		Action: runImport,
	}
}

func runImport(ctx context.Context, c *cli.Command) (err error) {
	if !c.Args().Present() {
		return usageError(c, "name a file, or the URL of core-data")
	}
	meter := newProgress(c.Root().ErrWriter)
	defer meter.clear()
	options := importer.Options{
		Device: c.String("device"), DateOrder: c.String("date-order"), Decimal: c.String("decimal"), Delimiter: delimiters[c.String("delimiter")],
		Encoding: c.String("encoding"), HeaderLine: c.Int("header"), TimeColumn: c.String("time-column"), TimeUnit: c.String("time-unit"),
		Missing: c.StringSlice("missing"), TreatAs: c.String("treat-as"), SkipBad: c.Bool("skip-bad"),
		Note: func(text string) { meter.say("%s", text) },
		Progress: func(step string, share float64, readings int64) {
			if readings == 0 {
				meter.show("%s: %.0f%%", step, 100*share)
			} else {
				meter.show("%s: %.0f%%, %s readings", step, 100*share, humanize.Comma(readings))
			}
		},
	}
	if c.IsSet("device") && strings.TrimSpace(options.Device) == "" {
		return usageError(c, "--device is empty")
	}
	if c.IsSet("timezone") {
		if options.Zone, err = importer.ParseZone(c.String("timezone")); err != nil {
			return fmt.Errorf("--timezone: %w", err)
		}
	}
	if settings, err := app.LocalSettings(ctx, config.Flags{File: os.DevNull}); err == nil {
		// In a read-only container only the data folder takes a file. An encrypted one takes nothing in clear.
		if _, err := disk.KeyOf(settings.Historian.Store.Dir, nil); err == nil {
			options.SpareDir = settings.Historian.Store.Dir
		}
	}
	options.LoadKey = sync.OnceValues(func() (*crypt.Key, error) {
		_, key, err := locateStore(ctx, c)
		return key, err
	})
	service := serviceOf(c)
	if !c.Bool("dry-run") {
		if err := importer.Reach(ctx, service); err != nil {
			return err
		}
	}
	for _, name := range c.Args().Slice() {
		var source *importer.Source
		if address, _ := url.Parse(name); address != nil && (address.Scheme == "http" || address.Scheme == "https") {
			source, err = importer.OpenCoreData(ctx, client.Service{URL: name, Token: c.String("source-token")}, options)
			name = address.Redacted()
		} else {
			source, err = importer.OpenFile(ctx, name, options)
		}
		if err != nil {
			return fmt.Errorf("%s: %w. Nothing of it was stored", name, err)
		}
		outcome, err := load(ctx, source, service, c.Bool("dry-run"))
		meter.clear()
		if fmt.Fprintf(c.Root().Writer, "%s: %s\n", name, outcome); err != nil {
			return err
		}
	}
	return nil
}

// load closes the source. It tells what was done even after an error.
func load(ctx context.Context, source *importer.Source, service client.Service, dryRun bool) (outcome string, err error) {
	defer source.Close()
	if dryRun {
		readings, err := source.Count(ctx)
		return humanize.Comma(readings) + " readings read, none stored (--dry-run)", err
	}
	tally, err := source.Send(ctx, service)
	outcome = fmt.Sprintf("%s readings stored, %s already there", humanize.Comma(tally.Stored), humanize.Comma(tally.Duplicates))
	if tally.DroppedByRule > 0 {
		outcome += ", " + humanize.Comma(tally.DroppedByRule) + " dropped by rules"
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%w. Run the same command again to store the rest", err)
	case tally.DeadLetters > 0:
		outcome += ", " + humanize.Comma(tally.DeadLetters) + " in dead letters"
		err = errors.New("some readings could not be stored; /api/v3/deadletter/all says why")
	}
	return outcome, err
}
