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

// processorShares adds up how the machine's processors were used while some commands ran.
type processorShares struct{ own, busy, idle float64 }

// finish is the function [finish], for a command that it counts.
func (s *processorShares) finish(cmd *exec.Cmd) float64 {
	before := cpuTimes()
	took := finish(cmd, 0)
	now := cpuTimes()
	s.own += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	s.busy += now.User + now.System + now.SoftIRQ - before.User - before.System - before.SoftIRQ
	s.idle += now.Idle + now.Iowait - before.Idle - before.Iowait
	return took
}

func (s *processorShares) report(work string) {
	percent := 100 / (s.busy + s.idle)
	report("the processors during "+work, "", true, "rowstep %.0f%%, the servers %.0f%%, idle %.0f%%",
		s.own*percent, max(s.busy-s.own, 0)*percent, s.idle*percent)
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
