package host

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/store"
)

// A watcher may fall this far behind, and this many messages may wait for their key.
const (
	watcherQueue = 16 << 10
	maxUnread    = 1024
)

type watcher struct {
	events chan chatapi.Event
	missed atomic.Bool
}

func (h *Host) broadcast(event chatapi.Event) {
	for w := range h.watchers {
		select {
		case w.events <- event:
		default:
			w.missed.Store(true)
		}
	}
}

// publish passes the core's news on to watchers, receipt polls and the webhook.
func (h *Host) publish(events []core.Event) {
	var arrived []core.Event
	for _, event := range events {
		switch event.Kind {
		case core.MessageArrived:
			arrived = append(arrived, event)
		case core.HistoryChanged:
			arrived, h.unread = append(arrived, h.unread...), nil
			h.broadcast(chatapi.Event{Kind: chatapi.EventHistory, GroupID: event.Group.ID().String()})
		case core.GroupChanged:
			h.broadcast(chatapi.Event{Kind: chatapi.EventGroup, GroupID: event.Group.ID().String()})
		case core.InvitationsChanged:
			h.broadcast(chatapi.Event{Kind: chatapi.EventInvitations})
		case core.ReceiptArrived:
			for poll := range h.polls {
				if poll.group == event.Group && poll.mark == *event.Receipt.Message && event.Receipt.Held {
					poll.held[event.Seat] = true
				}
			}
		}
	}
	if len(h.watchers) > 0 || h.options.Webhook.URL != "" {
		h.publishMessages(arrived)
	}
}

func (h *Host) publishMessages(arrived []core.Event) {
	// Sync brings messages author by author.
	slices.SortFunc(arrived, func(a, b core.Event) int {
		first, second := store.CursorOf(a.Seat, a.Entry), store.CursorOf(b.Seat, b.Entry)
		return bytes.Compare(first[:], second[:])
	})
	for _, event := range arrived {
		if event.Group.Seat().Relay || !event.Group.Counts(event.Seat, event.Entry.Seq) {
			continue
		}
		message := h.message(event.Group, event.Seat, event.Entry)
		if message.Unreadable {
			h.unread = append(h.unread[max(0, len(h.unread)+1-maxUnread):], event)
			continue
		}
		h.broadcast(chatapi.Event{Kind: chatapi.EventMessage, GroupID: message.GroupID, Message: &message})
		h.webhook.offer(message)
	}
}

// watch streams events as lines of JSON.
func (h *Host) watch(w http.ResponseWriter, r *http.Request) {
	ctx, me := r.Context(), &watcher{events: make(chan chatapi.Event, watcherQueue)}
	defer h.post(context.WithoutCancel(ctx), func() { delete(h.watchers, me) })
	if _, err := onLoop(ctx, h, func() (none struct{}, err error) { h.watchers[me] = none; return none, nil }); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		return
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	encoder, flusher := json.NewEncoder(w), http.NewResponseController(w)
	for {
		if len(me.events) == 0 {
			if me.missed.Swap(false) && encoder.Encode(chatapi.Event{Kind: chatapi.EventHistory}) != nil || flusher.Flush() != nil {
				return
			}
		}
		select {
		case event := <-me.events:
			if encoder.Encode(event) != nil {
				return
			}
		case <-ctx.Done():
			return
		case <-h.stopped:
			return
		}
	}
}
