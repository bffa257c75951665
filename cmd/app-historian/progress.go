package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
)

// progress tells how far a command has got: on a terminal in one line that changes, and in a log now and then.
type progress struct {
	lock     sync.Mutex
	out      io.Writer
	terminal bool
	last     time.Time
}

func newProgress(out io.Writer) *progress {
	return &progress{out: out, terminal: isTerminal(out), last: time.Now()}
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

const clearLine = "\r\x1b[K"

// show may be called often.
func (p *progress) show(format string, args ...any) {
	p.lock.Lock()
	defer p.lock.Unlock()
	switch since := time.Since(p.last); {
	case p.terminal && since >= 200*time.Millisecond:
		fmt.Fprintf(p.out, clearLine+format, args...)
	case since >= 2*time.Second:
		fmt.Fprintf(p.out, format+"\n", args...)
	default:
		return
	}
	p.last = time.Now()
}

// say writes a line that stays.
func (p *progress) say(format string, args ...any) {
	p.clear()
	fmt.Fprintf(p.out, format+"\n", args...)
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.out, clearLine)
	}
}
