package chatcli

import (
	"cmp"
	"context"
	"errors"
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
	// recentIDs covers the messages that a read of history and the events can both hold.
	recentIDs = 1 << 16
)

func tailCommand() *cobra.Command {
	var backlog int
	var ids bool
	cmd := leaf("tail [GROUP]", "Print messages as they come, from one group or all", func(s *session, args []string) error {
		if backlog < 0 {
			return errors.New("--limit cannot be negative")
		}
		recent, err := lru.New[string, struct{}](recentIDs)
		if err != nil {
			return err
		}
		t := &tail{session: s, ids: ids, recent: recent, newest: map[string]string{}}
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

type tail struct {
	*session
	only   string // a group's id, or empty for all
	ids    bool
	recent *lru.Cache[string, struct{}]
	newest map[string]string // by group, the last cursor printed or skipped
}

func (t *tail) start(backlog int) error {
	return t.eachGroup(func(group string) error {
		if backlog > 0 {
			return t.eachBefore(group, "", backlog, t.emit)
		}
		return t.eachBefore(group, "", 1, func(message chatapi.Message) { t.newest[group] = message.Cursor })
	})
}

// catchUp prints what came while no events did.
func (t *tail) catchUp() error {
	return t.eachGroup(func(group string) error {
		return t.eachAfter(group, cmp.Or(t.newest[group], beforeAll), -1, t.emit)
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
		if event.GroupID == "" {
			t.warn("Messages came faster than they were read. Any of them that sort before those above are only in `bloomhop chat history`.")
		}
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
	if seen, _ := t.recent.ContainsOrAdd(message.GroupID+message.ID, struct{}{}); seen {
		return
	}
	t.newest[message.GroupID] = max(t.newest[message.GroupID], message.Cursor)
	extra := idSuffix(message, t.ids)
	if t.only == "" {
		extra += " in " + safetext.Line(message.Group)
	}
	if err := report(t.session, message, t.page.Message(message, extra)...); err != nil {
		t.warn("Message %s cannot be printed: %v", message.ID, err)
	}
}
