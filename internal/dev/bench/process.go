//go:build linux

package main

import (
	"os/exec"
	"time"

	"github.com/prometheus/procfs"

	"github.com/rowstep/rowstep/internal/dev/testserver"
)

func cpuSeconds(pid int) float64 { return must(must(procfs.NewProc(pid)).Stat()).CPUTime() }

func cpuTimes() procfs.CPUStat { return must(must(procfs.NewDefaultFS()).Stat()).CPUTotal }

// stolenSince tells how noisy a run was.
func stolenSince(before procfs.CPUStat) float64 {
	now := cpuTimes()
	stolen := now.Steal - before.Steal
	return stolen / (stolen + now.User - before.User + now.System - before.System)
}

// peakMB returns the most memory that a live process has had resident, or 0.
func peakMB(pid int) float64 {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := p.NewStatus() // it may have exited just now
	return float64(status.VmHWM) / 1e6
}

// peakOf runs a command and returns its peak memory. The figure in its rusage is
// of no use, since that starts from this process's own.
func peakOf(cmd *exec.Cmd) (mb float64) {
	p := must(testserver.StartProcess(cmd))
	for {
		select {
		case <-p.Exited():
			check(p.Wait())
			return mb
		case <-time.After(2 * time.Millisecond):
			mb = max(mb, peakMB(p.PID()))
		}
	}
}
