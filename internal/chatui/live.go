package chatui

import (
	"io"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

const (
	retryInterval = 500 * time.Millisecond
	// restInterval is the least time between snapshots, so that a storm of
	// events costs the host only a few calls a second.
	restInterval = 100 * time.Millisecond
	bellInterval = 5 * time.Second
	// A batch of events is gathered for gatherTime, and drawn once.
	gatherTime = 2 * time.Millisecond
	maxBatch   = 4096
)

// snapshot is everything on screen but the history.
type snapshot struct {
	status      chatapi.Status
	invitations []chatapi.Invitation
	members     []chatapi.Member
	rollCall    *chatapi.RollCall // the open group's latest
}

type (
	connected    struct{ events <-chan chatapi.Event }
	disconnected struct{}
	eventBatch   struct {
		events <-chan chatapi.Event
		batch  []chatapi.Event
	}
	refreshed struct {
		snapshot
		groupID string
		err     error
	}
	rested     struct{}
	pageLoaded struct {
		page     *chatapi.Page
		messages []chatapi.Message
		err      error
	}
)

func (m *model) connect() tea.Msg {
	events, err := m.client.Watch(m.ctx)
	if err != nil {
		return disconnected{}
	}
	return connected{events}
}

func nextEvents(events <-chan chatapi.Event) tea.Cmd {
	return func() tea.Msg {
		first, open := <-events
		if !open {
			return disconnected{}
		}
		batch := []chatapi.Event{first}
		for timeout := time.After(gatherTime); open && len(batch) < maxBatch; {
			var event chatapi.Event
			select {
			case event, open = <-events:
			case <-timeout:
				open = false
			}
			if open {
				batch = append(batch, event)
			}
		}
		return eventBatch{events, batch}
	}
}

func (m *model) apply(events []chatapi.Event) tea.Cmd {
	var refresh, reload, ring bool
	for _, event := range events {
		if event.Message == nil {
			refresh = true
			reload = reload || event.Kind == chatapi.EventHistory && (event.GroupID == "" || event.GroupID == m.groupID)
			continue
		}
		message := *event.Message
		urgent := !message.Own && (message.Urgent || message.Kind == chatapi.KindRollCall)
		ring = ring || urgent
		if message.GroupID == m.groupID {
			m.history.add(message)
			refresh = refresh || message.Kind != chatapi.KindText
		} else if !message.Own {
			before := m.unread[message.GroupID]
			m.unread[message.GroupID] = unread{before.messages + 1, before.urgent || urgent}
		}
	}
	var cmds []tea.Cmd
	if refresh {
		cmds = append(cmds, m.refresh())
	}
	if reload {
		cmds = append(cmds, m.load(m.history.reloadPage()))
	}
	if ring && time.Since(m.lastBell) > bellInterval {
		m.lastBell = time.Now()
		_, _ = io.WriteString(m.terminal, "\a")
	}
	return tea.Batch(cmds...)
}

func (m *model) refresh() tea.Cmd {
	if m.stale = m.refreshing; m.stale {
		return nil
	}
	m.refreshing = true
	groupID := m.groupID
	return func() tea.Msg {
		fresh, err := m.readSnapshot(groupID)
		return refreshed{fresh, groupID, err}
	}
}

func (m *model) readSnapshot(groupID string) (fresh snapshot, err error) {
	if fresh.status, err = m.client.Status(m.ctx); err != nil {
		return fresh, err
	}
	if fresh.invitations, err = m.client.Invitations(m.ctx); err != nil {
		return fresh, err
	}
	for _, group := range fresh.status.Groups {
		if group.ID != groupID || group.State == chatapi.StateJoining {
			continue
		}
		if fresh.members, err = m.client.Members(m.ctx, groupID); err != nil {
			return fresh, err
		}
		// It fails when there is none, and for a relay.
		if call, err := m.client.RollCall(m.ctx, groupID, ""); err == nil {
			fresh.rollCall = &call
		}
	}
	return fresh, nil
}

func (m *model) takeSnapshot(msg refreshed) tea.Cmd {
	if msg.err == nil && msg.groupID != m.groupID {
		m.refreshing = false
		return m.refresh()
	}
	rest := tea.Tick(restInterval, func(time.Time) tea.Msg { return rested{} })
	if msg.err != nil {
		m.complain(msg.err)
		return rest
	}
	before := m.group()
	m.snapshot = msg.snapshot
	switch {
	case m.groupIndex() < 0 && len(m.status.Groups) > 0:
		m.refreshing = false
		return m.openGroup(m.status.Groups[0].ID)
	case m.group().State != before.State:
		return tea.Batch(rest, m.load(m.history.reloadPage()))
	}
	return rest
}

// load asks for a page of history, in place of any that is under way.
func (m *model) load(page chatapi.Page) tea.Cmd {
	if group := m.group(); group.ID == "" || group.Role == chatapi.RoleRelay || group.State == chatapi.StateJoining {
		return nil
	}
	m.history.loading, m.history.arrived = &page, nil
	groupID := m.groupID
	return func() tea.Msg {
		messages, err := m.client.History(m.ctx, groupID, page)
		return pageLoaded{&page, messages, err}
	}
}

func (m *model) takePage(msg pageLoaded) bool {
	if msg.page != m.history.loading {
		return false
	}
	if msg.err != nil {
		m.history.loading, m.history.arrived = nil, nil
		m.complain(msg.err)
		return false
	}
	m.history.loaded(msg.messages)
	m.history.scroll(0, m.bodyHeight(), m.drawMessage)
	return true
}
