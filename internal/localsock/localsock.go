// Package localsock listens on and dials Unix sockets that only their owner
// can use, at paths of any length.
package localsock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// maxPath is the longest socket path that both Linux and macOS accept.
const maxPath = 103

var (
	// ErrNoListener means that no process is listening at the path.
	ErrNoListener = errors.New("nothing is listening")
	// ErrInUse means that another process is listening at the path.
	ErrInUse = errors.New("another process is listening")
)

// Listen opens the socket at path with mode 0600, creating its folder and
// replacing a socket that a dead process left. Close removes the socket.
func Listen(path string) (net.Listener, error) {
	listener, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("socket %s: %w", path, err)
	}
	return &owned{Listener: listener, path: path}, nil
}

func listen(path string) (net.Listener, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, errors.New("a file that is not a socket is in the way")
	}
	if conn, err := Dial(context.Background(), path); err == nil {
		conn.Close()
		return nil, ErrInUse
	}
	// The socket is born in a private folder, so that it is never open to others.
	nursery, err := os.MkdirTemp(filepath.Dir(path), ".s")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(nursery)
	born := filepath.Join(nursery, "s")
	name, release, err := shortName(born)
	if err != nil {
		return nil, err
	}
	defer release()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: name})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err = os.Chmod(born, 0o600); err == nil {
		err = os.Rename(born, path)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

type owned struct {
	net.Listener
	path   string
	remove sync.Once
}

func (o *owned) Close() error {
	o.remove.Do(func() { os.Remove(o.path) })
	return o.Listener.Close()
}

// Dial connects to the socket at path. The error matches ErrNoListener when
// the socket is missing or stale.
func Dial(ctx context.Context, path string) (net.Conn, error) {
	name, release, err := shortName(path)
	if err != nil {
		return nil, fmt.Errorf("socket %s: %w", path, err)
	}
	defer release()
	conn, err := new(net.Dialer).DialContext(ctx, "unix", name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		err = ErrNoListener
	}
	if err != nil {
		return nil, fmt.Errorf("socket %s: %w", path, err)
	}
	return conn, nil
}

// shortName returns a name for path that fits a socket address, by way of a
// link to its folder that lasts until release is called.
func shortName(path string) (name string, release func(), err error) {
	if len(path) <= maxPath {
		return path, func() {}, nil
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return "", nil, err
	}
	parent := os.TempDir()
	if len(parent) > maxPath/2 {
		parent = "/tmp"
	}
	private, err := os.MkdirTemp(parent, "bh")
	if err != nil {
		return "", nil, err
	}
	release = func() { os.RemoveAll(private) }
	link := filepath.Join(private, "d")
	if err := os.Symlink(folder, link); err != nil {
		release()
		return "", nil, err
	}
	return filepath.Join(link, filepath.Base(path)), release, nil
}
