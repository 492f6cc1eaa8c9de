package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
)

func TestAChildDiesWithItsRunner(t *testing.T) {
	const logEnv = "BLOOMHOP_TEST_CHILD_LOG"
	if log := os.Getenv(logEnv); log != "" {
		child, err := StartProcess(exec.Command("sleep", "600"), log)
		require.NoError(t, err)
		fmt.Println(child.cmd.Process.Pid)
		<-child.done
		return
	}
	dir := t.TempDir()
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), logEnv+"="+filepath.Join(dir, "child.log"))
	runner, err := StartProcess(cmd, filepath.Join(dir, "runner.log"))
	require.NoError(t, err)
	defer runner.Kill()

	var pid int
	require.Eventually(t, func() bool {
		pid, err = strconv.Atoi(runner.LogTail())
		return err == nil
	}, 2*time.Minute, 10*time.Millisecond)
	alive := func() bool {
		proc, err := procfs.NewProc(pid)
		if err != nil {
			return false
		}
		stat, err := proc.Stat()
		return err == nil && stat.State != "Z"
	}
	require.True(t, alive())
	runner.Kill()
	require.Eventually(t, func() bool { return !alive() }, 2*time.Minute, 10*time.Millisecond)
}

func TestACrashIsReportedFromTheStartOfItsPanic(t *testing.T) {
	process, err := StartProcess(exec.Command("sh", "-c", "echo 'panic: boom'; seq 100; exit 2"), filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	<-process.done
	require.ErrorContains(t, process.Crash(), "exit status 2")
	require.True(t, strings.HasPrefix(process.LogTail(), "panic: boom"))
}
