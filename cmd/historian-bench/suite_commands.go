package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

var commandsSuite = suite{
	name: "commands", about: "backup, restore, verify, repair, stats and dump, on a store of -baseline readings and on one of -readings",
	workloads: "B", run: func(b *bench, d dataset) error { return b.smallAndLarge(d, b.measureCommands) },
}

// printout keeps the start of what a command prints, and counts its lines.
type printout struct {
	start []byte
	lines int64
}

func (p *printout) Write(text []byte) (int, error) {
	if p.lines += int64(bytes.Count(text, []byte("\n"))); len(p.start) < 4096 {
		p.start = append(p.start, text...)
	}
	return len(text), nil
}

// measureCommands has each command work on what the one before has left.
func (b *bench) measureCommands(d dataset) (figures []figure, err error) {
	original, err := b.loadAnew(d)
	if err != nil {
		return nil, err
	}
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	file, copied := filepath.Join(dir, "backup"), filepath.Join(dir, "store")
	for _, step := range []struct {
		name, prints string // a regular expression
		args         []string
		lines        int64 // if known
	}{
		{"backup", "checksum is good", []string{"backup", "--dir", original, file}, 0},
		{"restore", "verified it", []string{"restore", "--dir", copied, file}, 0},
		{"repair", fmt.Sprintf("Repaired. The store holds %d events with %d readings", d.events(), d.readings()), []string{"repair", "--dir", copied}, 0},
		{"verify", "is sound", []string{"verify", "--dir", copied}, 0},
		{"stats", fmt.Sprintf(`Events +%d\nReadings +%d\n`, d.events(), d.readings()), []string{"stats", "--dir", original}, 0},
		{"dump", d.Device(0), []string{"dump", "--dir", original}, d.events()},
		{"dump of one device", d.Device(0), []string{"dump", "--dir", original, "--device", d.Device(0)}, d.events() / int64(d.Devices)},
	} {
		if step.name == "repair" { // damage that costs no event, and has it rebuild everything
			if err := os.Remove(filepath.Join(copied, "CURRENT")); err != nil {
				return nil, err
			}
		}
		var out printout
		took, peak, err := b.command(&out, step.args...)
		if err != nil {
			return nil, err
		}
		if !regexp.MustCompile(step.prints).Match(out.start) || step.lines > 0 && out.lines != step.lines {
			return nil, fmt.Errorf("%s should print %q, and prints %d lines: %.500s", step.name, step.prints, out.lines, out.start)
		}
		figures = append(figures, each(step.name+", a stored reading", took, d.readings()), mebibytes(step.name+", peak RSS", peak))
	}
	return figures, nil
}
