package host

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	"github.com/bloomhop/bloomhop/internal/chat/store"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const (
	defaultPage = 50
	// latestTime is the last millisecond of the year 9999, beyond which JSON has no times.
	latestTime     = 253402300799999
	receiptTimeout = 2 * time.Second
)

func messageID(seat roster.SeatID, seq uint64) string {
	return seat.String() + "-" + strconv.FormatUint(seq, 10)
}

// message decrypts a stored message of a seat in the roster.
func (h *Host) message(g *core.Group, seatID roster.SeatID, stored *pb.StoredEntry) chatapi.Message {
	var body pb.Body
	_ = body.Unmarshal(stored.Entry.Body) // checked when it came; a damaged one reads as unreadable
	seat, cursor := g.Roster().Seat(seatID), store.CursorOf(seatID, stored)
	content := g.Open(roster.LogID{Seat: seatID}, stored.Seq, &body)
	message := chatapi.Message{
		ID: messageID(seatID, stored.Seq), Cursor: hex.EncodeToString(cursor[:]),
		GroupID: g.ID().String(), Group: g.Roster().Charter.Name,
		Author: h.ties.person(g.Roster(), seat), Own: seat.Key == h.core.Card().Key,
		Time: time.UnixMilli(int64(min(body.Time, latestTime))).UTC(), Kind: chatapi.KindText,
		Text: content.GetText(), Urgent: content.GetUrgent(), Unreadable: content == nil,
	}
	switch stored.Kind {
	case pb.Kind_KIND_ROLL_CALL:
		message.Kind, message.Height, message.BinaryHash = chatapi.KindRollCall, content.GetHeight(), content.GetBinaryHash()
	case pb.Kind_KIND_ANSWER:
		call := content.GetRollCall()
		message.Kind, message.RollCall, message.Ready = chatapi.KindAnswer, messageID(roster.SeatID(call.GetSeat()), call.GetSeq()), content.GetReady()
	}
	return message
}

// messages yields those at the cursors that are part of history.
func (h *Host) messages(g *core.Group, cursors iter.Seq[store.Cursor]) iter.Seq[chatapi.Message] {
	return func(yield func(chatapi.Message) bool) {
		for cursor := range cursors {
			if !g.Counts(cursor.Seat(), cursor.Seq()) {
				continue
			}
			if stored := g.Entry(roster.LogID{Seat: cursor.Seat()}, cursor.Seq()); stored != nil && !yield(h.message(g, cursor.Seat(), stored)) {
				return
			}
		}
	}
}

func (h *Host) page(g *core.Group, cursors iter.Seq[store.Cursor], limit int) []chatapi.Message {
	list := []chatapi.Message{}
	for message := range h.messages(g, cursors) {
		if list = append(list, message); len(list) == limit {
			break
		}
	}
	return list
}

func parseCursor(text string) (store.Cursor, error) {
	raw, err := hex.DecodeString(text)
	switch {
	case text == "0":
		return store.Cursor{}, nil
	case err != nil || len(raw) != len(store.Cursor{}):
		return store.Cursor{}, fmt.Errorf("%q is not a cursor: take one from a message", text)
	}
	return store.Cursor(raw), nil
}

func (h *Host) history(g *core.Group, request chatapi.Request) ([]chatapi.Message, error) {
	page := request.Page
	switch {
	case g.Seat().Relay:
		return nil, errors.New("this host only relays for the group, and holds no key to read it")
	case page.Limit < 0 || page.Limit > chatapi.MaxPage:
		return nil, fmt.Errorf("the limit must be from 1 to %d: page through more with a cursor", chatapi.MaxPage)
	case page.Before != "" && page.After != "":
		return nil, errors.New("give a cursor to read before or after, not both")
	}
	limit := cmp.Or(page.Limit, defaultPage)
	bound, err := parseCursor(cmp.Or(page.After, page.Before, hex.EncodeToString(store.End[:])))
	if err != nil {
		return nil, err
	}
	if page.After != "" {
		return h.page(g, h.store.After(g.ID(), store.All, bound), limit), nil
	}
	list := h.page(g, h.store.Before(g.ID(), store.All, bound), limit)
	slices.Reverse(list)
	return list, nil
}

// findMessage returns a message that is part of history.
func findMessage(g *core.Group, id string) (roster.SeatID, *pb.StoredEntry, error) {
	seatText, seqText, _ := strings.Cut(id, "-")
	seat, seatErr := strconv.ParseUint(seatText, 16, 64)
	seq, seqErr := strconv.ParseUint(seqText, 10, 64)
	if seatErr == nil && seqErr == nil && g.Counts(roster.SeatID(seat), seq) {
		if stored := g.Entry(roster.LogID{Seat: roster.SeatID(seat)}, seq); stored != nil {
			return roster.SeatID(seat), stored, nil
		}
	}
	return 0, nil, fmt.Errorf("no message %q: `bloomhop chat history GROUP --ids` shows their ids", id)
}

func (h *Host) write(g *core.Group, kind pb.Kind, content *pb.Content) (chatapi.Message, error) {
	stored, err := g.Send(kind, content)
	if err != nil {
		return chatapi.Message{}, err
	}
	return h.message(g, g.Seat().ID, stored), nil
}

func (h *Host) send(ctx context.Context, request chatapi.Request) (chatapi.Message, error) {
	request.Texts = []string{request.Text}
	sent, err := h.sendBatch(ctx, request)
	if err != nil {
		return chatapi.Message{}, err
	}
	return sent[0], nil
}

func (h *Host) sendBatch(ctx context.Context, request chatapi.Request) ([]chatapi.Message, error) {
	if len(request.Texts) > chatapi.MaxBatch {
		return nil, fmt.Errorf("a batch holds at most %d messages", chatapi.MaxBatch)
	}
	cost := 0
	for _, text := range request.Texts {
		if strings.TrimSpace(text) == "" {
			return nil, errors.New("the message is empty")
		}
		if err := core.CheckText(text); err != nil {
			return nil, err
		}
		cost += 1 + len(text)>>10
	}
	for ; cost > 0; cost -= chatapi.MaxBatch {
		if err := h.sendRate.WaitN(ctx, min(cost, chatapi.MaxBatch)); err != nil {
			return nil, err
		}
	}
	return onGroup(ctx, h, request, func(g *core.Group, request chatapi.Request) ([]chatapi.Message, error) {
		sent := make([]chatapi.Message, len(request.Texts))
		for i, text := range request.Texts {
			var err error
			if sent[i], err = h.write(g, pb.Kind_KIND_UNSPECIFIED, &pb.Content{Text: text, Urgent: request.Urgent}); err != nil {
				return nil, err
			}
		}
		return sent, nil
	})
}

// receiptPoll gathers the answers to one question of who holds a message.
type receiptPoll struct {
	group   *core.Group
	mark    pb.Mark
	message chatapi.Message
	held    map[roster.SeatID]bool
	askedAt time.Time
}

func (h *Host) receipts(ctx context.Context, request chatapi.Request) (chatapi.Receipts, error) {
	poll := &receiptPoll{held: map[roster.SeatID]bool{}}
	defer h.post(context.WithoutCancel(ctx), func() { delete(h.polls, poll) })
	_, err := onGroup(ctx, h, request, func(g *core.Group, request chatapi.Request) (none struct{}, err error) {
		own := g.Seat().ID
		if request.Message == "" && g.LastMessage(own) == 0 {
			return none, errors.New("this host has sent nothing to the group: give a message's id")
		}
		seat, stored, err := findMessage(g, cmp.Or(request.Message, messageID(own, g.LastMessage(own))))
		if err != nil {
			return none, err
		}
		poll.group, poll.mark, poll.message = g, pb.Mark{Seat: uint64(seat), Seq: stored.Seq}, h.message(g, seat, stored)
		poll.held[own], h.polls[poll] = true, struct{}{}
		return none, nil
	})
	if err != nil {
		return chatapi.Receipts{}, err
	}
	return await(ctx, h, receiptTimeout, func() (chatapi.Receipts, bool, error) {
		receipts, complete := h.tallyReceipts(poll)
		// A member may be catching up, or a reply lost as the tree changed.
		if !complete && time.Since(poll.askedAt) > receiptTimeout/3 {
			poll.askedAt = time.Now()
			if err := poll.group.AskReceipts(&poll.mark); err != nil {
				return receipts, true, err
			}
		}
		return receipts, complete, nil
	})
}

func (h *Host) tallyReceipts(poll *receiptPoll) (receipts chatapi.Receipts, complete bool) {
	receipts, complete = chatapi.Receipts{Message: poll.message, Received: []chatapi.Person{}, Missing: []chatapi.Person{}}, true
	for _, member := range poll.group.Members() {
		switch person := h.ties.person(poll.group.Roster(), member.Seat); {
		case member.Relay || person.ID == poll.message.Author.ID:
		case poll.held[member.ID]:
			receipts.Received = append(receipts.Received, person)
		default:
			receipts.Missing, complete = append(receipts.Missing, person), complete && !member.Online
		}
	}
	return receipts, complete
}
