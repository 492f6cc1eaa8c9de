package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/bloomhop/bloomhop/e2e/chat"
	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

const (
	smallHistory = 100
	repeats      = 7
	authors      = 3
)

// stopwatch collects the times of one column of the table.
type stopwatch struct {
	rows  []string
	times map[string][]time.Duration
}

func (s *stopwatch) time(row string, do func() error) error {
	start := time.Now()
	if err := do(); err != nil {
		return fmt.Errorf("%s: %w", row, err)
	}
	if s.times[row] == nil {
		s.rows = append(s.rows, row)
	}
	s.times[row] = append(s.times[row], time.Since(start))
	return nil
}

func (s *stopwatch) median(row string) string {
	times := slices.Sorted(slices.Values(s.times[row]))
	return number(milliseconds(times[len(times)/2]))
}

func timeCommands(ctx context.Context, o options) error {
	var columns []*stopwatch
	for _, size := range []int{smallHistory, o.large} {
		progress("commands at %d messages", size)
		watch := &stopwatch{times: map[string][]time.Duration{}}
		if err := timeAt(ctx, o.bloomhop, size, watch); err != nil {
			return err
		}
		columns = append(columns, watch)
	}
	printHeading("ms", fmt.Sprint(smallHistory, " messages"), fmt.Sprint(o.large, " messages"))
	for _, row := range columns[0].rows {
		printRow(row, columns[0].median(row), columns[1].median(row))
	}
	return nil
}

type workbench struct {
	*stopwatch
	ctx    context.Context
	binary string
	fleet  *chat.Fleet
	root   *chat.Host
}

func timeAt(ctx context.Context, binary string, size int, watch *stopwatch) (err error) {
	fleet, err := chat.NewFleet(binary)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, fleet.Close()) }()
	if err := fleet.Grow(ctx, authors, authors); err != nil {
		return err
	}
	w := workbench{watch, ctx, binary, fleet, fleet.Hosts[0]}
	// The oldest message is a roll call, which is the hardest to find.
	if _, err := w.root.Ask(ctx, chat.Group, chatapi.Question{Text: oldestText}); err != nil {
		return err
	}
	if err := chat.WaitMessages(ctx, fleet.Running(), 1); err != nil {
		return err
	}
	if err := chat.Fill(ctx, fleet.Running(), 1, size); err != nil {
		return err
	}
	if err := chat.WaitMessages(ctx, fleet.Running(), size); err != nil {
		return err
	}
	for range repeats {
		if err := errors.Join(w.everyday(), w.timeUI()); err != nil {
			return err
		}
	}
	return errors.Join(w.membership(size), w.restart())
}

// run times a command as a user runs it, from the start of its process to its end.
func (w workbench) run(row string, home string, args ...string) error {
	return w.time("`"+row+"`", func() error {
		var complaint strings.Builder
		cmd := exec.CommandContext(w.ctx, w.binary, append(args, "--home", home)...)
		cmd.Stderr = &complaint
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%w: %s", err, complaint.String())
		}
		return nil
	})
}

func (w workbench) everyday() error {
	for _, line := range []string{
		"--help", "id", "status", "groups", "invites", "members ops", "tree ops", "notice ops", "notice ops TEXT",
		"history ops", "history ops --json", "history ops --after 0", "rollcall list ops", "rollcall show ops",
		"rollcall answer ops yes", "send ops TEXT", "receipts ops", "history ops --all",
	} {
		if err := w.run(line, w.root.Home, append([]string{"chat"}, strings.Fields(line)...)...); err != nil {
			return err
		}
	}
	return nil
}

func (w workbench) membership(size int) error {
	newcomer, err := w.fleet.Add(w.ctx)
	if err != nil {
		return err
	}
	for _, step := range []func() error{
		func() error { return w.run("create GROUP", w.root.Home, "chat", "create", "other") },
		func() error {
			return w.run("rollcall ask ops TEXT", w.root.Home, "chat", "rollcall", "ask", "ops", "TEXT")
		},
		func() error { return w.run("invite ops CARD", w.root.Home, "chat", "invite", "ops", newcomer.Card) },
		func() error { return w.run("accept ops", newcomer.Home, "chat", "accept", "ops") },
		func() error {
			return w.time("then, until the newcomer holds all history", func() error {
				return chat.WaitMessages(w.ctx, []*chat.Member{newcomer.Member}, size)
			})
		},
		func() error { return w.run("remove ops MEMBER", w.root.Home, "chat", "remove", "ops", newcomer.ID) },
		func() error { return w.run("leave ops", w.fleet.Hosts[1].Home, "chat", "leave", "ops") },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (w workbench) restart() error {
	for range repeats {
		w.root.Kill()
		if err := w.time("`serve` after kill -9, until it takes calls", func() error { return w.root.Start(w.ctx) }); err != nil {
			return err
		}
	}
	return nil
}
