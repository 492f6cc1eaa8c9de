package testnet

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

const (
	stopTimeout  = time.Minute
	logTailLines = 25
)

// Process is a child that, on Linux, cannot outlive this process.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	ending  atomic.Bool
	done    chan struct{}
	exit    error
}

// StartProcess starts cmd, with its output added to the file at logPath.
func StartProcess(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, childAttributes()
	p := &Process{cmd: cmd, logPath: logPath, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The kernel kills the child when the thread that started it ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exit = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Running reports whether the process lives and has not been told to end.
func (p *Process) Running() bool { return !p.exited() && !p.ending.Load() }

func (p *Process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Crash returns an error, with the end of the log, if the process ended unasked.
func (p *Process) Crash() error {
	if !p.exited() || p.ending.Load() {
		return nil
	}
	return fmt.Errorf("ended by itself (%s):\n%s", p.cmd.ProcessState, p.LogTail())
}

// LogTail returns the last lines of the log, or those that begin a panic.
func (p *Process) LogTail() string {
	log, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	first := max(0, len(lines)-logTailLines)
	for i, line := range lines {
		if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
			first = i
		}
	}
	return strings.Join(lines[first:min(len(lines), first+logTailLines)], "\n")
}

// Signal sends sig to the process.
func (p *Process) Signal(sig syscall.Signal) error { return p.cmd.Process.Signal(sig) }

// Kill ends the process as kill -9 does, and waits for it.
func (p *Process) Kill() {
	p.ending.Store(true)
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.done
}

// Stop asks the process to end, and reports an exit that is slow or unclean.
func (p *Process) Stop() error {
	p.ending.Store(true)
	if err := p.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.done:
	case <-time.After(stopTimeout):
		p.Kill()
		return errors.New("did not stop within " + stopTimeout.String())
	}
	if p.exit != nil {
		return fmt.Errorf("stopped with %w:\n%s", p.exit, p.LogTail())
	}
	return nil
}

// CPU returns the user and system time used so far, or 0 without /proc.
func (p *Process) CPU() time.Duration {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0
	}
	stat, err := proc.Stat()
	if err != nil {
		return 0
	}
	return time.Duration(stat.CPUTime() * float64(time.Second))
}
