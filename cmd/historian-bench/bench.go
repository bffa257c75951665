package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/simulate"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// bench is what a suite works with.
type bench struct {
	options
	ctx context.Context
	out io.Writer

	peerUsed bool
	cleanups []func()
}

func (b *bench) run(s suite) error {
	if s.workloads == "" {
		fmt.Fprintf(b.out, "\n## %s\n", s.name)
		defer b.cleanUp()
		return s.run(b, dataset{})
	}
	var workloads []simulate.Workload
	for name := range strings.SplitSeq(cmp.Or(b.workloads, s.workloads), ",") {
		w, err := simulate.FindWorkload(strings.TrimSpace(name))
		if err != nil {
			return err
		}
		workloads = append(workloads, w)
	}
	for _, w := range workloads {
		fmt.Fprintf(b.out, "\n## %s, workload %s: %s\n", s.name, w.Name, w.About)
		err := s.run(b, newDataset(w, b.readings))
		b.cleanUp()
		if err != nil {
			return fmt.Errorf("%s, workload %s: %w", s.name, w.Name, err)
		}
	}
	return nil
}

// atEnd has cleanup called when the suite is done with the workload, last first.
func (b *bench) atEnd(cleanup func()) { b.cleanups = append(b.cleanups, cleanup) }

func (b *bench) cleanUp() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	b.cleanups = nil
}

// launch starts a server that lasts until the end of the workload.
func (b *bench) launch(spec testserver.Spec) (*testserver.Server, error) {
	server, err := testserver.Launch(spec)
	if err == nil {
		b.atEnd(server.Close)
	}
	return server, err
}

// mosquitto drops nothing: feed bounds its queue.
var mosquitto = testserver.Mosquitto("max_queued_messages 0")

func (b *bench) launchBroker() (*testserver.Server, error) { return b.launch(mosquitto) }

// folder makes an empty folder on the disk under test, which lasts until the end of the workload.
func (b *bench) folder() (string, error) {
	dir, err := os.MkdirTemp(b.dir, "historian-bench-")
	if err != nil {
		return "", err
	}
	b.atEnd(func() { _ = os.RemoveAll(dir) })
	return filepath.Abs(dir)
}

func (b *bench) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
}

// await polls until done, less and less often, since polling costs what is measured some CPU.
func (b *bench) await(what string, limit time.Duration, done func() (bool, error)) error {
	for start := time.Now(); ; {
		if ok, err := done(); ok || err != nil {
			return err
		}
		waited := time.Since(start)
		if waited > limit {
			return fmt.Errorf("waited %s for %s", limit, what)
		}
		if err := b.sleep(min(10*time.Millisecond+waited/10, time.Second)); err != nil {
			return err
		}
	}
}
