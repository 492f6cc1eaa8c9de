package chatcli

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
)

const (
	// beforeAll is the cursor that sorts before every message.
	beforeAll = "0"
	pageSize  = 2000
)

func historyCommand() *cobra.Command {
	var (
		page     chatapi.Page
		all, ids bool
	)
	cmd := leaf("history GROUP", "Print a group's newest messages, oldest first", func(s *session, args []string) error {
		if page.Limit < 1 {
			return errors.New("--limit must be at least 1; --all prints everything")
		}
		if err := s.weigh(); err != nil {
			return err
		}
		printed := 0
		var failure error
		emit := func(message chatapi.Message) {
			if !s.json {
				s.print(s.page.Message(message, idSuffix(message, ids)))
			} else {
				// The array is written piecemeal, so that --all needs no more memory than a page.
				opening := byte(',')
				if printed == 0 {
					opening = '['
				}
				encoded, err := encode(message)
				failure = cmp.Or(failure, err)
				_ = s.out.WriteByte(opening)
				_, _ = s.out.Write(encoded)
			}
			printed++
		}
		var err error
		switch {
		case all:
			err = s.eachAfter(args[0], cmp.Or(page.After, beforeAll), math.MaxInt, emit)
		case page.After != "":
			err = s.eachAfter(args[0], page.After, page.Limit, emit)
		default:
			err = s.eachBefore(args[0], page.Before, page.Limit, emit)
		}
		switch {
		case err != nil:
			return err
		case printed == 0:
			return reportList[chatapi.Message](s, nil, nil, "No messages.")
		case s.json:
			s.print([]string{"]"})
		}
		return failure
	})
	cmd.Flags().IntVarP(&page.Limit, "limit", "n", 50, "how many messages")
	cmd.Flags().BoolVar(&all, "all", false, "print every message")
	cmd.Flags().BoolVar(&ids, "ids", false, "show each message's id, for receipts")
	cmd.Flags().StringVar(&page.Before, "before", "", "only messages before this `CURSOR` of the JSON output")
	cmd.Flags().StringVar(&page.After, "after", "", "the oldest messages after this `CURSOR` of the JSON output")
	cmd.MarkFlagsMutuallyExclusive("before", "after")
	cmd.MarkFlagsMutuallyExclusive("before", "all")
	cmd.MarkFlagsMutuallyExclusive("limit", "all")
	return cmd
}

func idSuffix(message chatapi.Message, wanted bool) string {
	if !wanted {
		return ""
	}
	return " (" + safetext.Line(message.ID) + ")"
}

// eachAfter visits the oldest messages after a cursor. It reads a page ahead.
func (s *session) eachAfter(group, cursor string, limit int, visit func(chatapi.Message)) error {
	pages := make(chan []chatapi.Message)
	var reader errgroup.Group
	reader.Go(func() error {
		defer close(pages)
		for limit > 0 {
			messages, err := s.History(s.ctx, group, chatapi.Page{After: cursor, Limit: min(limit, pageSize)})
			if err != nil || len(messages) == 0 {
				return err
			}
			cursor, limit = messages[len(messages)-1].Cursor, limit-len(messages)
			pages <- messages
		}
		return nil
	})
	for messages := range pages {
		for _, message := range messages {
			visit(message)
		}
	}
	return reader.Wait()
}

// eachBefore visits the newest messages before a cursor, oldest first.
func (s *session) eachBefore(group, cursor string, limit int, visit func(chatapi.Message)) error {
	var pages [][]chatapi.Message
	for limit > 0 {
		messages, err := s.History(s.ctx, group, chatapi.Page{Before: cursor, Limit: min(limit, pageSize)})
		if err != nil {
			return err
		}
		if len(messages) == 0 {
			break
		}
		pages = append(pages, messages)
		cursor, limit = messages[0].Cursor, limit-len(messages)
	}
	for _, messages := range slices.Backward(pages) {
		for _, message := range messages {
			visit(message)
		}
	}
	return nil
}
