package chatcli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
)

const (
	retryInterval = 250 * time.Millisecond
	// remembered is how far back tail looks for messages that it missed.
	remembered = 1 << 15
)

func tailCommand() *cobra.Command {
	var backlog int
	var ids bool
	cmd := leaf("tail [GROUP]", "Print messages as they come, from one group or all", func(s *session, args []string) error {
		if backlog < 0 {
			return errors.New("--limit cannot be negative")
		}
		t, err := newTail(s, ids)
		if err != nil {
			return err
		}
		if len(args) > 0 {
			group, err := s.Group(s.ctx, args[0])
			if err != nil {
				return err
			}
			t.only = group.ID
		}
		return s.follow(func(again bool) error {
			if again {
				return t.catchUp()
			}
			return t.start(backlog)
		}, t.handle)
	})
	cmd.Long = cmd.Short + ".\n\nIt outlasts restarts of the host. With --json it prints one message a line."
	cmd.Flags().IntVarP(&backlog, "limit", "n", 10, "how many earlier messages of each group to print first")
	cmd.Flags().BoolVar(&ids, "ids", false, "show each message's id, for receipts")
	return cmd
}

// follow calls connected each time it has begun to watch the host, and handle
// for each event, until it is interrupted. Only the first connection must succeed.
func (s *session) follow(connected func(again bool) error, handle func(chatapi.Event) error) error {
	ctx, stop := signal.NotifyContext(s.ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	s.ctx = ctx
	for again := false; ; again = true {
		reached, err := s.watchOnce(func() error { return connected(again) }, handle)
		switch {
		case ctx.Err() != nil:
			return nil
		case !reached && !again, s.out.Flush() != nil:
			return err
		case reached:
			s.warn("The chat host has stopped. Waiting for it to come back.")
		}
		time.Sleep(retryInterval)
	}
}

func (s *session) watchOnce(connected func() error, handle func(chatapi.Event) error) (reached bool, err error) {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	events, err := s.Watch(ctx)
	if err != nil {
		return false, err
	}
	if err := errors.Join(connected(), s.out.Flush()); err != nil {
		return false, err
	}
	for event := range events {
		if err = handle(event); err == nil && len(events) == 0 {
			err = s.out.Flush()
		}
		if err != nil {
			break
		}
	}
	return true, err
}

// tail prints each message once. A late message sorts before ones that are
// already printed, so after a gap in the events it reads again from a floor.
type tail struct {
	*session
	only    string // a group's id, or empty for all
	ids     bool
	floor   map[string]string // a cursor, by group
	printed *lru.Cache[place, struct{}]
}

type place struct{ group, cursor string }

func newTail(s *session, ids bool) (t *tail, err error) {
	t = &tail{session: s, ids: ids, floor: map[string]string{}}
	t.printed, err = lru.NewWithEvict(remembered, func(forgotten place, _ struct{}) {
		t.floor[forgotten.group] = max(t.floor[forgotten.group], forgotten.cursor)
	})
	return t, err
}

func (t *tail) start(backlog int) error {
	return t.eachGroup(func(group string) error {
		return t.eachBefore(group, "", max(1, backlog), func(message chatapi.Message) {
			if t.floor[group] == "" {
				t.floor[group] = message.Cursor
			}
			if backlog > 0 {
				t.emit(message)
			}
		})
	})
}

func (t *tail) catchUp() error {
	return t.eachGroup(func(group string) error {
		return t.eachAfter(group, cmp.Or(t.floor[group], beforeAll), math.MaxInt, t.emit)
	})
}

func (t *tail) eachGroup(visit func(id string) error) error {
	status, err := t.Status(t.ctx)
	if err != nil {
		return err
	}
	t.page.TotalPower = status.TotalPower
	for _, group := range status.Groups {
		if group.ID == t.only || t.only == "" && group.Role != chatapi.RoleRelay && group.State != chatapi.StateJoining {
			if err := visit(group.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tail) handle(event chatapi.Event) error {
	if t.only != "" && event.GroupID != "" && event.GroupID != t.only {
		return nil
	}
	switch event.Kind {
	case chatapi.EventMessage:
		t.emit(*event.Message)
	case chatapi.EventHistory:
		return t.catchUp()
	case chatapi.EventGroup:
		return t.weigh()
	}
	return nil
}

func (t *tail) emit(message chatapi.Message) {
	// It is printed once its key comes, and that raises an EventHistory.
	if message.Unreadable {
		return
	}
	if seen, _ := t.printed.ContainsOrAdd(place{message.GroupID, message.Cursor}, struct{}{}); seen {
		return
	}
	extra := idSuffix(message, t.ids)
	if t.only == "" {
		extra += " in " + safetext.Line(message.Group)
	}
	if err := report(t.session, message, t.page.Message(message, extra)...); err != nil {
		t.warn("Message %s cannot be printed: %v", message.ID, err)
	}
}
