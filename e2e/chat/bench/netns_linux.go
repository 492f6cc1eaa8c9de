package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const insideVariable = "BLOOMHOP_BENCH_NETNS"

// isolate runs this program again in a network namespace of its own, and
// returns only there. Loopback then carries nothing but the members' traffic,
// so the kernel's counter for it measures TCP and UDP systems alike.
func isolate() error {
	if os.Getenv(insideVariable) != "" {
		return raiseLoopback()
	}
	again := exec.Command("/proc/self/exe", os.Args[1:]...)
	again.Stdout, again.Stderr = os.Stdout, os.Stderr
	again.Env = append(os.Environ(), insideVariable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
		Pdeathsig:   syscall.SIGINT,
	}
	if err := again.Start(); err != nil {
		return fmt.Errorf("make a network namespace (allow user namespaces, or run as root): %w", err)
	}
	_ = again.Wait() // it has reported its own failure
	os.Exit(again.ProcessState.ExitCode())
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// ipBytes returns what loopback has carried, with IP, TCP and UDP headers.
func ipBytes() (int64, error) {
	table, err := os.ReadFile("/proc/net/dev")
	if err != nil {
		return 0, err
	}
	_, counters, found := strings.Cut(string(table), "lo:")
	if !found {
		return 0, errors.New("no loopback device in /proc/net/dev")
	}
	return strconv.ParseInt(strings.Fields(counters)[0], 10, 64)
}
