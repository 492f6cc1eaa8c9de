//go:build !linux

package main

import (
	"errors"
	"os"
	"os/exec"
)

var errNeedsLinux = errors.New("the benchmark needs Linux, for its network namespaces and pseudo-terminals")

func isolate() error { return errNeedsLinux }

func ipBytes() (int64, error) { return 0, errNeedsLinux }

func startOnTerminal(*exec.Cmd, uint16, uint16) (*os.File, error) { return nil, errNeedsLinux }
