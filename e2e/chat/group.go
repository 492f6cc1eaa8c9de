package chat

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// TextSize is the size of a test message: a line or two of chat.
const TextSize = 100

// Text returns a message that starts with n and goes on at random.
func Text(n int) string {
	text := fmt.Appendf(nil, "%07d ", n)
	for len(text) < TextSize {
		text = append(text, byte('!'+rand.IntN('~'-'!'+1)))
	}
	return string(text)
}

// Join has inviter invite newcomer, and newcomer accept.
func Join(ctx context.Context, inviter, newcomer *Member, relay bool) error {
	if _, err := inviter.Invite(ctx, Group, newcomer.Card, relay); err != nil {
		return fmt.Errorf("%s invites %s: %w", inviter.Name, newcomer.Name, err)
	}
	return accept(ctx, newcomer)
}

func accept(ctx context.Context, newcomer *Member) error {
	if err := Wait(ctx, func() error {
		_, err := newcomer.Accept(ctx, Group)
		return err
	}); err != nil {
		return fmt.Errorf("%s accepts: %w", newcomer.Name, err)
	}
	return waitGroup(ctx, []*Member{newcomer}, "membership", func(g chatapi.Group) bool { return g.State == chatapi.StateMember })
}

// WaitOnline waits until each member sees that many online.
func WaitOnline(ctx context.Context, members []*Member, online int) error {
	return waitGroup(ctx, members, fmt.Sprint(online, " online"), func(g chatapi.Group) bool { return g.Online == online })
}

// WaitMessages waits until each member holds at least that many messages.
func WaitMessages(ctx context.Context, members []*Member, messages int) error {
	return waitGroup(ctx, members, fmt.Sprint(messages, " messages"), func(g chatapi.Group) bool { return g.Messages >= messages })
}

func waitGroup(ctx context.Context, members []*Member, goal string, reached func(chatapi.Group) bool) error {
	for _, member := range members {
		if err := Wait(ctx, func() error {
			group, err := member.Group(ctx, Group)
			if err == nil && !reached(group) {
				err = fmt.Errorf("its group is %+v", group)
			}
			return err
		}); err != nil {
			return fmt.Errorf("%s waits for %s: %w", member.Name, goal, err)
		}
	}
	return nil
}

// Fill has the authors send the messages numbered from first up to end, as fast as they may.
func Fill(ctx context.Context, authors []*Member, first, end int) error {
	const batch = 20 // so that the calls cost less than the messages
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	next.Store(int64(first))
	for _, author := range slices.Repeat(authors, 2) {
		group.Go(func() error {
			for {
				var texts []string
				for n := int(next.Add(batch)) - batch; n < end && len(texts) < batch; n++ {
					texts = append(texts, Text(n))
				}
				if len(texts) == 0 {
					return nil
				}
				if _, err := author.SendBatch(ctx, Group, texts, false); err != nil {
					return err
				}
			}
		})
	}
	return group.Wait()
}

// Transcript returns a member's whole history.
func (m *Member) Transcript(ctx context.Context) ([]chatapi.Message, error) {
	var all []chatapi.Message
	for page := (chatapi.Page{After: "0", Limit: chatapi.MaxPage}); ; page.After = all[len(all)-1].Cursor {
		messages, err := m.History(ctx, Group, page)
		if all = append(all, messages...); err != nil || len(messages) < page.Limit {
			return all, err
		}
	}
}

// Copies sums the copies of messages that the members have received, and how many were new.
func Copies(ctx context.Context, members []*Member) (copies, fresh uint64, err error) {
	for _, member := range members {
		status, err := member.Status(ctx)
		if err != nil {
			return 0, 0, err
		}
		copies, fresh = copies+status.Counters.Copies, fresh+status.Counters.Fresh
	}
	return copies, fresh, nil
}
