package host

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
)

// warningLife is how long a trouble is shown after it was last seen.
const warningLife = 10 * time.Minute

type warning struct {
	text string
	seen time.Time
}

// warnings holds the latest trouble of each topic. It is safe for concurrent use.
type warnings struct {
	mu      sync.Mutex
	byTopic map[string]warning
}

// set records a trouble, or with no text ends it.
func (w *warnings) set(topic, text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byTopic == nil {
		w.byTopic = map[string]warning{}
	}
	w.byTopic[topic] = warning{text: text, seen: time.Now()}
}

func (w *warnings) list() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	list := []string{}
	for _, topic := range slices.Sorted(maps.Keys(w.byTopic)) {
		if latest := w.byTopic[topic]; latest.text != "" && time.Since(latest.seen) < warningLife {
			list = append(list, latest.text)
		}
	}
	return list
}

func (h *Host) identity(chatapi.Request) (chatapi.Identity, error) {
	card := h.core.Card()
	person := h.ties.person(nil, &roster.Seat{Card: card, Certificate: h.core.Certificate()})
	return chatapi.Identity{Person: person, Card: card.String(), ChainTag: identity.ChainTagPrefix + person.ID, Address: card.Address}, nil
}

func (h *Host) setCertificate(request chatapi.Request) (chatapi.Identity, error) {
	certificate, err := identity.ParseCertificate(request.Text)
	if err != nil {
		return chatapi.Identity{}, err
	}
	if _, err := identity.Certifier(certificate, h.core.Card().Key); err != nil {
		return chatapi.Identity{}, err
	}
	h.core.SetCertificate(certificate)
	return h.identity(request)
}

func (h *Host) status(request chatapi.Request) (chatapi.Status, error) {
	counters := h.core.Counters
	status := chatapi.Status{
		Host: "standalone", Invitations: len(h.core.Offers()), Peers: h.core.Links(),
		Validators: len(h.ties.validators), TotalPower: h.ties.totalPower, Warnings: h.warnings.list(),
		Counters: chatapi.Counters{
			Copies: counters.Copies, Fresh: counters.Fresh, BytesSent: h.bytesSent.Load(), BytesReceived: h.bytesReceived.Load(),
			Dropped: h.dropped.Load() + counters.Refused, Rejected: h.rejected.Load(), KnownIDs: h.core.KnownIDs(),
		},
	}
	warn := func(format string, name ...any) {
		status.Warnings = append(status.Warnings, fmt.Sprintf(format, name...))
	}
	if h.options.InNode {
		status.Host = "node"
	}
	status.Identity, _ = h.identity(request)
	status.Groups, _ = h.groups(request)
	for _, group := range status.Groups {
		if group.State == chatapi.StateJoining || group.State == chatapi.StateMember && group.Members > 1 && group.Links == 0 {
			warn("no other member of %q is in reach: invite this node's peers or sentries as relays, or set chat.peers or chat.dial", group.Name)
		}
	}
	for _, g := range h.core.Groups() {
		for _, seat := range g.Forked() {
			warn("%q has signed two histories in %q, as after a restore from backup: a leader should remove and invite them again", seat.Name, g.Roster().Charter.Name)
		}
	}
	if h.core.Full {
		warn("the chat's store has reached its limit of %d GiB and takes no more messages: start a new group in a new chat folder", maxStoreBytes>>30)
	}
	return status, nil
}
