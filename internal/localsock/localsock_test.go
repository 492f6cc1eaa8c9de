package localsock_test

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/internal/localsock"
)

func TestSocketIsOwnerOnlyAtAnyLength(t *testing.T) {
	for _, folder := range []string{"data", strings.Repeat("deep/", 60)} {
		path := filepath.Join(t.TempDir(), folder, "x.sock")
		_, err := localsock.Dial(t.Context(), path)
		require.ErrorIs(t, err, localsock.ErrNoListener)

		listener, err := localsock.Listen(path)
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.Equal(t, fs.FileMode(0o600), info.Mode().Perm())
		conn, err := localsock.Dial(t.Context(), path)
		require.NoError(t, err)
		conn.Close()

		_, err = localsock.Listen(path)
		require.ErrorIs(t, err, localsock.ErrInUse)
		require.NoError(t, listener.Close())
		require.NoFileExists(t, path)
	}
}

func TestStaleSocketIsReplacedAndOtherFilesAreNot(t *testing.T) {
	t.Chdir(t.TempDir())
	dead, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: "x.sock"})
	require.NoError(t, err)
	dead.SetUnlinkOnClose(false)
	dead.Close()
	_, err = localsock.Dial(t.Context(), "x.sock")
	require.ErrorIs(t, err, localsock.ErrNoListener)
	listener, err := localsock.Listen("x.sock")
	require.NoError(t, err)
	listener.Close()

	require.NoError(t, os.WriteFile("notes", []byte("keep"), 0o600))
	_, err = localsock.Listen("notes")
	require.ErrorContains(t, err, "not a socket")
}
