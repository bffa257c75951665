package main

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// clockTick is the unit of CPU time in /proc.
const clockTick = 10 * time.Millisecond

// usage is what some processes, and all their children, have used so far.
type usage struct {
	cpu time.Duration
	// written is the bytes of their write calls, to files and sockets. The
	// kernel's count for files alone goes by whole folios, of up to 2 MiB.
	written int64
	// A child adds its proportional share to rss and peakRSS, so that memory
	// which a database shares among its workers counts once.
	rss, peakRSS int64
}

func measureProcesses(pids []int) (usage, error) {
	var total usage
	for _, pid := range pids {
		process, err := procfs.NewProc(pid)
		if err != nil {
			return total, fmt.Errorf("process %d: %w", pid, err)
		}
		status, err := process.NewStatus()
		if err != nil {
			return total, err
		}
		total.rss += int64(status.VmRSS)
		total.peakRSS += int64(status.VmHWM)
		if err := total.addWork(process); err != nil {
			return total, err
		}
	}
	children, err := descendants(pids)
	for _, child := range children {
		// A child that ends now is counted with its parent next time.
		if memory, err := child.ProcSMapsRollup(); err == nil && total.addWork(child) == nil {
			total.rss += int64(memory.Pss)
			total.peakRSS += int64(memory.Pss)
		}
	}
	return total, err
}

// addWork adds the CPU time and writes of a process and of its ended children.
func (u *usage) addWork(process procfs.Proc) error {
	stat, err := process.Stat()
	if err != nil {
		return err
	}
	io, err := process.IO()
	if err != nil {
		return err
	}
	u.cpu += time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime) * clockTick
	u.written += int64(io.WChar)
	return nil
}

// command runs the binary to its end. It polls the peak of its memory, since the
// kernel's figure for an ended child includes that of the parent which started it.
func (b *bench) command(out io.Writer, args ...string) (took time.Duration, peakRSS int64, err error) {
	var complaint strings.Builder
	cmd := exec.CommandContext(b.ctx, b.binary, args...) // the binary under test
	cmd.Stdout, cmd.Stderr = out, &complaint
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	process, _ := procfs.NewProc(cmd.Process.Pid) // it is there until it has been waited for
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for poll := time.Tick(3 * time.Millisecond); ; {
		select {
		case <-poll:
			status, _ := process.NewStatus() // zero once it has ended
			peakRSS = max(peakRSS, int64(status.VmHWM))
		case err := <-ended:
			if err != nil {
				err = fmt.Errorf("%s: %w: %s", strings.Join(args, " "), err, &complaint)
			}
			return time.Since(began), peakRSS, err
		}
	}
}

func descendants(pids []int) ([]procfs.Proc, error) {
	all, err := procfs.AllProcs()
	children := map[int][]procfs.Proc{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && !slices.Contains(pids, process.PID) {
			children[stat.PPID] = append(children[stat.PPID], process)
		}
	}
	var found []procfs.Proc
	for _, pid := range pids {
		found = append(found, children[pid]...)
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	return found, err
}
