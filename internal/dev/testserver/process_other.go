//go:build !linux

package testserver

import (
	"os/exec"
	"syscall"
)

// dieWithParent has no equivalent here: children stop when they are closed.
func dieWithParent(*exec.Cmd, syscall.Signal) {}
