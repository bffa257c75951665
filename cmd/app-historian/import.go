package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/importer"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "load CSV files, workbooks, InfluxDB's files, exports, archives, or core-data's history",
		ArgsUsage: "FILE... | CORE_DATA_URL",
		Description: "A file is checked to its end before any of it is stored, and importing again stores nothing twice.\n" +
			"The FILE - is standard input.",
		DisableSliceFlagSeparator: true,
		Flags: slices.Concat(importFlags(), []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "only check, and say how the file would be read"},
			&cli.StringFlag{Name: "source-token", Sources: cli.EnvVars("HISTORIAN_SOURCE_TOKEN"), Usage: "a `TOKEN` for core-data in secure mode"},
			keyFlag(),
		}, earlierKeyFlags(), clientFlags()),
		Action: runImport,
	}
}

func importFlags() (flags []cli.Flag) {
	for _, flag := range new(importer.Options).Flags() {
		switch flag.Into.(type) {
		case *bool:
			flags = append(flags, &cli.BoolFlag{Name: flag.Name, Usage: flag.Help()})
		case *[]string:
			flags = append(flags, &cli.StringSliceFlag{Name: flag.Name, Usage: flag.Help()})
		default:
			flags = append(flags, &cli.StringFlag{Name: flag.Name, Usage: flag.Help()})
		}
	}
	return flags
}

func setImportOptions(c *cli.Command, options *importer.Options) error {
	for _, flag := range options.Flags() {
		if !c.IsSet(flag.Name) {
			continue
		}
		values, repeats := c.Value(flag.Name).([]string)
		if !repeats {
			values = []string{fmt.Sprint(c.Value(flag.Name))}
		}
		for _, value := range values {
			if err := flag.Set(value); err != nil {
				return usageError(c, "%v", err)
			}
		}
	}
	return nil
}

func runImport(ctx context.Context, c *cli.Command) (err error) {
	if !c.Args().Present() {
		return usageError(c, "name a file, or the URL of core-data")
	}
	meter := newProgress(c.Root().ErrWriter)
	defer meter.clear()
	options := importer.Options{
		Note: func(text string) { meter.say("%s", text) },
		Progress: func(step string, share float64, readings int64) {
			if readings == 0 {
				meter.show("%s: %.0f%%", step, 100*share)
			} else {
				meter.show("%s: %.0f%%, %s readings", step, 100*share, humanize.Comma(readings))
			}
		},
	}
	if err := setImportOptions(c, &options); err != nil {
		return err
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
		printSummary(c.Root().ErrWriter, source)
		fmt.Fprintf(c.Root().Writer, "%s: %s\n", name, outcome)
		if err != nil {
			return err
		}
	}
	return nil
}

// printSummary shows times in the zone that was assumed, so that they look as they do in the file.
func printSummary(out io.Writer, source *importer.Source) {
	zone, err := importer.ParseZone(source.Zone)
	if err != nil {
		zone = time.UTC
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DEVICE\tRESOURCE\tTYPE\tREADINGS\tFIRST\tLAST")
	for _, s := range source.Series() {
		count := humanize.Comma(s.Count)
		if s.Flagged > 0 {
			count += " (" + humanize.Comma(s.Flagged) + " flagged)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", printable(s.Device), printable(s.Resource), printable(strings.TrimSpace(s.Type+" "+s.Units)), count,
			time.Unix(0, s.First).In(zone).Format(time.RFC3339), time.Unix(0, s.Last).In(zone).Format(time.RFC3339))
	}
	_ = table.Flush()
	if source.Zone == "" {
		fmt.Fprintln(out, "No zone was assumed: every time has its own, or counts from 1970 in UTC")
	} else {
		fmt.Fprintf(out, "Times with no zone are read as %s (see --timezone)\n", source.Zone)
	}
	if source.Outside() > 0 {
		fmt.Fprintf(out, "%s readings are outside --start and --end, and left out\n", humanize.Comma(source.Outside()))
	}
}

// printable quotes a name that has characters which a terminal would act on.
func printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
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
