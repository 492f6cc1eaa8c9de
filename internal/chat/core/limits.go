package core

import "time"

// Sizes. docs/chat-protocol.md states them for users.
const (
	// MaxFrame holds the largest entry, a key wrapped for MaxMembers, with room to spare.
	MaxFrame = 128 << 10
	// MaxText is the most bytes in a message, notice or note.
	MaxText = 16 << 10
	// MaxMembers bounds members and open invitations together.
	MaxMembers = 512
	// MaxKnownIDs bounds the expiring id set.
	MaxKnownIDs = 1 << 16
	// Retention is how many bytes of each author's newest messages are kept. It
	// is by author, so that a flood pushes out only its own author's history.
	Retention = 64 << 20

	wireVersion = 1
	maxGroups   = 64
	maxOffers   = 64
	// maxSeats bounds all the invitations of a group's life. Hosts stop inviting
	// at it, and stop listening at twice it, so concurrent invitations still agree.
	maxSeats       = 1000
	maxMessageBody = MaxText + 1024
	maxControlBody = 80 << 10
	// A control log is kept whole, so it has an end. The last entries are left
	// to what cannot wait: leaving and removing.
	maxControlEntries = 8192
	maxControlBytes   = 16 << 20
	// Past maxRosterBytes a group takes control entries from leaders only.
	maxRosterBytes = 64 << 20
	// frameTarget keeps a frame short enough for a slow link to show life.
	frameTarget = 32 << 10
	// serveBudget is the most that one want is answered with.
	serveBudget = 1 << 20
	// maxStrangers bounds the direct links to hosts that share no group with this one.
	maxStrangers   = 128
	maxLinksPerKey = 4
	maxLacking     = 1024
	maxKeysAsked   = 16
)

// Times.
const (
	// HeartbeatEvery is T, and AnswerWithin is S. A link that is silent for
	// both is dropped, which leaves 1.5 s of the promised 4 s to repair the tree.
	HeartbeatEvery = 1500 * time.Millisecond
	AnswerWithin   = time.Second
	// IDLifetime is how long an id stays in the expiring set.
	IDLifetime = 2 * time.Minute

	idleTick = 250 * time.Millisecond
	busyTick = 40 * time.Millisecond
	// stagger is how long one probe has before others run beside it.
	stagger        = 200 * time.Millisecond
	requestTimeout = 3 * time.Second
	dialTimeout    = 8 * time.Second
	// idleLink is how long a dialed link outlives its last use.
	idleLink = 10 * time.Second
	// settle lets what is in flight along the tree arrive, before a difference counts as a loss.
	settle = time.Second
	// checkEvery paces the comparison with a random linked member, and
	// strollEvery the dialing of a random member to compare with.
	checkEvery  = 5 * time.Second
	strollEvery = time.Minute
)

// backoff spaces out attempts that fail.
type backoff struct {
	until time.Duration
	gap   time.Duration
}

func (b *backoff) ready(now time.Duration) bool { return now >= b.until }

func (b *backoff) delay(now, first, longest time.Duration) {
	b.gap = min(max(2*b.gap, first), longest)
	b.until = now + b.gap
}

// allowance is a token bucket for the work that a peer can ask for, counted in
// public-key operations.
type allowance struct{ spentUntil time.Duration }

const (
	operationCost  = 2 * time.Millisecond // 500 a second
	operationBurst = 2000
)

func (a *allowance) spend(now time.Duration, operations int) bool {
	until := max(a.spentUntil, now) + time.Duration(operations)*operationCost
	if until > now+operationBurst*operationCost {
		return false
	}
	a.spentUntil = until
	return true
}
