// Command historian-bench measures the built service from outside, as its
// users meet it, and checks every answer that it times. It needs Linux and Mosquitto.
//
// A suite is one file, suite_NAME.go, and one line in suites. They share:
//
//	historian.go  start the service        store.go    load a large store quickly
//	peer.go       reach a core-data        feed.go     send a workload without loss
//	target.go     measure an ingest        routes.go   time core-data's routes
//	process.go    measure processes        request.go  time any request
//	model.go      know the right answer    table.go    print figures and ratios
//	variants.go   compare builds, and encryption
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/edgehistorian/app-historian/pkg/simulate"
)

// suite is one experiment.
type suite struct {
	name, about string
	// workloads are those it runs unless -workloads names others. A suite that has none brings its own data.
	workloads string
	// run measures one workload and prints its tables. A wrong answer is an error.
	run func(*bench, dataset) error
}

// suites lists them all. The first is the default.
var suites = []suite{
	ingestSuite,
	shapesSuite,
	postSuite,
	listsSuite,
	steadySuite,
	busySuite,
	growthSuite,
	startupSuite,
	wearSuite,
	rulesSuite,
	soakSuite,
	bridgeSuite,
	forwardSuite,
	historySuite,
	metersSuite,
	recordingsSuite,
	browseSuite,
	consoleSuite,
	filesSuite,
	busesSuite,
	targetsSuite,
	commandsSuite,
	changesSuite,
}

func main() {
	runAsBridge()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "historian-bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	b := &bench{ctx: ctx, out: out}
	flags := flag.NewFlagSet("historian-bench", flag.ExitOnError)
	b.declare(flags)
	flags.Usage = func() { printHelp(flags) }
	var chosen []suite
	for _ = flags.Parse(args); flags.NArg() > 0; _ = flags.Parse(flags.Args()[1:]) {
		i := slices.IndexFunc(suites, func(s suite) bool { return s.name == flags.Arg(0) })
		if i < 0 {
			return fmt.Errorf("no suite is named %q; -h lists them", flags.Arg(0))
		}
		chosen = append(chosen, suites[i])
	}
	if len(chosen) == 0 {
		chosen = suites[:1]
	}
	if err := b.validate(); err != nil {
		return err
	}
	for _, s := range chosen {
		if err := b.run(s); err != nil {
			return err
		}
	}
	return nil
}

func printHelp(flags *flag.FlagSet) {
	out := flags.Output()
	fmt.Fprint(out, "Usage: historian-bench [flags] [suite...]\n\nSuites (the first is the default):\n")
	for _, s := range suites {
		fmt.Fprintf(out, "  %-10s %s\n", s.name, s.about)
	}
	fmt.Fprint(out, "\nWorkloads:\n")
	for _, w := range simulate.Workloads() {
		fmt.Fprintf(out, "  %-10s %s\n", w.Name, w.About)
	}
	fmt.Fprint(out, "\nFlags:\n")
	flags.PrintDefaults()
}
