// Package chatapi is the Go client of a running chat host, in a node or on its
// own. Start with [NewClient].
//
// The API is JSON over HTTP on an owner-only Unix socket under the home. Each
// method of [Client] is POST /v1/NAME, with its name in lower case.
package chatapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bloomhop/bloomhop/internal/localsock"
)

// ErrNoHost means that no chat host is running in the home.
var ErrNoHost = errors.New("no chat host is running")

// SocketPath is where the host in home listens.
func SocketPath(home string) string { return filepath.Join(home, "chat", "control.sock") }

// Request is the body of every call. Each call reads the fields that its method takes.
type Request struct {
	Group     string   `json:"group,omitempty"`
	Member    string   `json:"member,omitempty"`
	Message   string   `json:"message,omitempty"`
	Validator string   `json:"validator,omitempty"`
	Text      string   `json:"text,omitempty"`
	Texts     []string `json:"texts,omitempty"`
	Relay     bool     `json:"relay,omitempty"`
	Urgent    bool     `json:"urgent,omitempty"`
	Ready     bool     `json:"ready,omitempty"`
	Page      Page     `json:"page,omitzero"`
	Question  Question `json:"question,omitzero"`
}

// Client calls one host. It is safe for concurrent use, and outlives restarts of the host.
type Client struct {
	home string
	http http.Client
}

// NewClient returns a client of the host in home. It connects on first use.
func NewClient(home string) *Client {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return localsock.Dial(ctx, SocketPath(home))
	}
	// A local socket is cheap, and a kept one would fail once after a restart.
	return &Client{home: home, http: http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}}
}

// Status sums up the host.
func (c *Client) Status(ctx context.Context) (Status, error) {
	return call[Status](ctx, c, "status", Request{})
}

// Identity returns the host's own member and contact card.
func (c *Client) Identity(ctx context.Context) (Identity, error) {
	return call[Identity](ctx, c, "identity", Request{})
}

// SetCertificate ties the host's chat key to a validator in all its groups,
// with a certificate from groupchat.Certify.
func (c *Client) SetCertificate(ctx context.Context, certificate string) (Identity, error) {
	return call[Identity](ctx, c, "setcertificate", Request{Text: certificate})
}

// Groups lists the host's groups by name.
func (c *Client) Groups(ctx context.Context) ([]Group, error) {
	return call[[]Group](ctx, c, "groups", Request{})
}

// Group describes one group.
func (c *Client) Group(ctx context.Context, group string) (Group, error) {
	return call[Group](ctx, c, "group", Request{Group: group})
}

// Create starts a group with this host as its root.
func (c *Client) Create(ctx context.Context, name, description string) (Group, error) {
	return call[Group](ctx, c, "create", Request{Group: name, Text: description})
}

// Invite invites the owner of a contact card. The invitation is kept, and
// handed over by whichever member first has a link to the contact. A relay
// forwards messages and reads none.
func (c *Client) Invite(ctx context.Context, group, card string, relay bool) (Invitation, error) {
	return call[Invitation](ctx, c, "invite", Request{Group: group, Member: card, Relay: relay})
}

// Invitations lists the open invitations to and from this host.
func (c *Client) Invitations(ctx context.Context) ([]Invitation, error) {
	return call[[]Invitation](ctx, c, "invitations", Request{})
}

// Accept accepts an invitation. It waits a few seconds for the invitation to
// come and for the lists; if no member can be reached the state is StateJoining.
func (c *Client) Accept(ctx context.Context, group string) (Group, error) {
	return call[Group](ctx, c, "accept", Request{Group: group})
}

// Decline declines an invitation.
func (c *Client) Decline(ctx context.Context, group string) (Invitation, error) {
	return call[Invitation](ctx, c, "decline", Request{Group: group})
}

// Leave leaves a group.
func (c *Client) Leave(ctx context.Context, group string) (Group, error) {
	return call[Group](ctx, c, "leave", Request{Group: group})
}

// Remove removes a member, or withdraws an invitation. A leader may remove
// those who rank after it.
func (c *Client) Remove(ctx context.Context, group, member string) (Person, error) {
	return call[Person](ctx, c, "remove", Request{Group: group, Member: member})
}

// SetNotice replaces the group's notice. Only a leader may.
func (c *Client) SetNotice(ctx context.Context, group, text string) (Group, error) {
	return call[Group](ctx, c, "setnotice", Request{Group: group, Text: text})
}

// Vouch says, as a leader, that a member speaks for a validator, given by its
// consensus address in hex or its moniker. An empty validator takes that back.
func (c *Client) Vouch(ctx context.Context, group, member, validator string) (Person, error) {
	return call[Person](ctx, c, "vouch", Request{Group: group, Member: member, Validator: validator})
}

// Members lists a group's members by rank, with what is needed to draw its tree.
func (c *Client) Members(ctx context.Context, group string) ([]Member, error) {
	return call[[]Member](ctx, c, "members", Request{Group: group})
}

// Send returns once the message is on disk. An urgent one calls its readers' webhooks.
func (c *Client) Send(ctx context.Context, group, text string, urgent bool) (Message, error) {
	return call[Message](ctx, c, "send", Request{Group: group, Text: text, Urgent: urgent})
}

// SendBatch sends up to MaxBatch messages with one write to disk, or none of them.
func (c *Client) SendBatch(ctx context.Context, group string, texts []string, urgent bool) ([]Message, error) {
	return call[[]Message](ctx, c, "sendbatch", Request{Group: group, Texts: texts, Urgent: urgent})
}

// History returns a page of messages, oldest first.
func (c *Client) History(ctx context.Context, group string, page Page) ([]Message, error) {
	return call[[]Message](ctx, c, "history", Request{Group: group, Page: page})
}

// Receipts asks the members who has a message, and waits up to two seconds for
// those who are online. An empty id means this host's last message.
func (c *Client) Receipts(ctx context.Context, group, id string) (Receipts, error) {
	return call[Receipts](ctx, c, "receipts", Request{Group: group, Message: id})
}

// Ask opens a roll call. It counts as urgent.
func (c *Client) Ask(ctx context.Context, group string, question Question) (RollCall, error) {
	return call[RollCall](ctx, c, "ask", Request{Group: group, Question: question})
}

// Answer answers a roll call, in place of any earlier answer. An empty id means the latest.
func (c *Client) Answer(ctx context.Context, group, id string, ready bool, note string) (RollCall, error) {
	return call[RollCall](ctx, c, "answer", Request{Group: group, Message: id, Ready: ready, Text: note})
}

// RollCall tallies a roll call. An empty id means the latest.
func (c *Client) RollCall(ctx context.Context, group, id string) (RollCall, error) {
	return call[RollCall](ctx, c, "rollcall", Request{Group: group, Message: id})
}

// RollCalls lists the questions of the newest 100 roll calls, oldest first.
func (c *Client) RollCalls(ctx context.Context, group string) ([]Message, error) {
	return call[[]Message](ctx, c, "rollcalls", Request{Group: group})
}

// Watch returns the events of all groups from the moment it returns. The
// channel closes when ctx ends or the host stops.
func (c *Client) Watch(ctx context.Context) (<-chan Event, error) {
	body, err := c.post(ctx, "watch", Request{})
	if err != nil {
		return nil, err
	}
	events := make(chan Event, 64)
	go func() {
		defer close(events)
		defer body.Close()
		for decoder := json.NewDecoder(body); ; {
			var event Event
			if decoder.Decode(&event) != nil {
				return
			}
			select {
			case events <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return events, nil
}

func call[T any](ctx context.Context, c *Client, name string, request Request) (T, error) {
	var result T
	body, err := c.post(ctx, name, request)
	if err != nil {
		return result, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&result); err != nil {
		return result, fmt.Errorf("reading the chat host's answer: %w", err)
	}
	return result, nil
}

func (c *Client) post(ctx context.Context, name string, request Request) (io.ReadCloser, error) {
	// JSON would quietly replace the bad bytes.
	for _, text := range append([]string{request.Text, request.Question.Text, request.Group}, request.Texts...) {
		if !utf8.ValidString(text) {
			return nil, errors.New("the text is not UTF-8: convert it first, with iconv for one")
		}
	}
	payload, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://chat/v1/"+name, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(post)
	if errors.Is(err, localsock.ErrNoListener) {
		return nil, fmt.Errorf("%w in %s: start the node or `bloomhop chat serve` there, or give the right --home", ErrNoHost, c.home)
	}
	if err != nil {
		return nil, fmt.Errorf("calling the chat host: %w", errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return nil, errors.New(strings.TrimSpace(string(reason)))
	}
	return response.Body, nil
}
