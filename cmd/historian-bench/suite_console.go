package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/e2e"
)

var consoleSuite = suite{
	name: "console", about: "from opening the console in Chromium to a painted trend of a whole series; use -readings 10M",
	workloads: "fast,C", run: runConsole,
}

func runConsole(b *bench, d dataset) error {
	h, d, err := b.startLoaded(d)
	if err != nil {
		return err
	}
	e := d.Event(0)
	trend := url.Values{"device": {e.Device}, "resource": {e.Readings[0].Resource}, "range": {"all"}}
	var figures []figure
	for _, page := range []struct{ name, fragment, want string }{
		{"A trend of " + humanize.Comma(d.rounds) + " readings", "trend?" + trend.Encode(), "\t" + humanize.Comma(d.rounds) + "\t"},
		{"The devices, with values and sparklines", "devices", "\n" + humanize.Comma(int64(d.Devices)) + " device"},
	} {
		times, err := b.timePage(h.url+"/#/"+page.fragment, page.want)
		if err != nil {
			return err
		}
		figures = append(figures, milliseconds(page.name+", in a new window", median(times[0][1:])), milliseconds(page.name+", by a link", median(times[1][1:])))
	}
	b.print(humanize.Comma(d.readings())+" readings", column{h.name, figures})
	return nil
}

// timePage visits an address 1 + -repeats times in a new window, and as often by a link. It must show the wanted text each time.
func (b *bench) timePage(address, want string) (times [2][]time.Duration, err error) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		return times, err
	}
	root, err := e2e.Root()
	if err != nil {
		return times, err
	}
	cmd := exec.CommandContext(b.ctx, "node", filepath.Join(root, "pkg/console/web/test/timing.js"), address, strconv.Itoa(1+b.repeats))
	cmd.Env, cmd.Stderr = append(os.Environ(), "CHROMIUM="+chromium), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return times, fmt.Errorf("open %s: %w; this suite runs in the source folder, after `make build` with Node", address, err)
	}
	for line := range bytes.Lines(output) {
		var visits [2]struct {
			Milliseconds float64
			Text         string
		}
		if err := json.Unmarshal(line, &visits); err != nil {
			return times, err
		}
		for i, visit := range visits {
			if !strings.Contains(visit.Text, want) {
				return times, fmt.Errorf("%s lacks %q: %s", address, want, visit.Text)
			}
			times[i] = append(times[i], time.Duration(visit.Milliseconds*float64(time.Millisecond)))
		}
	}
	return times, nil
}
