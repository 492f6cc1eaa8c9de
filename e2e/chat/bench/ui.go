package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/bloomhop/bloomhop/e2e/chat"
)

const (
	oldestText = "the-oldest"
	uiPatience = 20 * time.Second
	homeKey    = "\x1b[H"
	endKey     = "\x1b[F"
)

// timeUI times the full-screen UI on a pseudo-terminal, from each key to the
// bytes that draw its effect.
func (w workbench) timeUI() (err error) {
	newest, typed, remote := rand.Text(), rand.Text(), rand.Text()
	if _, err := w.root.Send(w.ctx, chat.Group, newest, false); err != nil {
		return err
	}
	cmd := exec.CommandContext(w.ctx, w.binary, "chat", "ui", chat.Group, "--home", w.root.Home)
	cmd.Env = append(os.Environ(), "TERM=xterm-256color")
	var terminal *os.File
	err = w.time("UI: start to the newest message", func() (err error) {
		if terminal, err = startOnTerminal(cmd, 120, 40); err != nil {
			return err
		}
		return expect(terminal, "", newest)
	})
	if terminal != nil {
		defer func() {
			_ = cmd.Process.Kill()
			_ = cmd.Wait() // reports the kill
			err = errors.Join(err, terminal.Close())
		}()
	}
	if err != nil {
		return err
	}
	// The gutter tells a message in the scrollback from the input and the pinned roll call.
	for _, step := range []struct{ row, keys, want string }{
		{"UI: Home, to the oldest message", homeKey, "│ \x1b[0m" + oldestText},
		{"UI: End, back to the newest", endKey, newest},
		{"UI: typing", typed, typed},
		{"UI: Enter, to the message on disk and on screen", "\r", "│ \x1b[0m" + typed},
	} {
		if err := w.time(step.row, func() error { return expect(terminal, step.keys, step.want) }); err != nil {
			return err
		}
	}
	return w.time("UI: another member's send, to the screen", func() error {
		if _, err := w.fleet.Hosts[1].Send(w.ctx, chat.Group, remote, false); err != nil {
			return err
		}
		return expect(terminal, "", remote)
	})
}

func expect(terminal *os.File, keys, want string) error {
	if _, err := terminal.WriteString(keys); err != nil {
		return err
	}
	if err := terminal.SetReadDeadline(time.Now().Add(uiPatience)); err != nil {
		return err
	}
	var drawn []byte
	for buffer := make([]byte, 1<<16); !bytes.Contains(drawn, []byte(want)); {
		n, err := terminal.Read(buffer)
		if err != nil {
			return fmt.Errorf("%q was not drawn: %w", want, err)
		}
		drawn = append(drawn, buffer[:n]...)
	}
	return nil
}
