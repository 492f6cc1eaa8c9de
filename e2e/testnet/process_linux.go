package testnet

import "syscall"

// A group of its own keeps Ctrl-C for the runner, which then cleans up in order.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
