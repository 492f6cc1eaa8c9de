//go:build !linux

package testnet

import "syscall"

// Without a parent-death signal, children stay in the runner's process group,
// so that a closed terminal ends them too.
func childAttributes() *syscall.SysProcAttr { return nil }
