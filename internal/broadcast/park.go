package broadcast

import (
	"cmp"
	"slices"
	"time"
)

// A peer's mempool admitted every tx that it sends, so one that ours rejects
// may only be early: its account's last tx is on another route, or in a block
// that we have yet to see. It is parked and tried again, ever more rarely.
const (
	firstRetry = 25 * time.Millisecond
	minPassGap = 10 * time.Millisecond
	parkTime   = 5 * time.Minute
	// youngTries is how often a tx is also tried on each block or repair.
	youngTries = 10
	// A link's txs get retryRate failed tries a second, in bursts of retryBurst.
	retryRate  = 200
	retryBurst = 4096
	// orderTime is the longest that a tx is likely to be early.
	orderTime = 3 * time.Second
	// A tx dropped sooner than that for lack of room is fetched again, at most
	// maxRefetches times.
	maxRefetches = 2
	refusedTime  = time.Minute
)

type parking struct {
	lots        []*Link          // links with parked txs, closed ones too
	parkedAt    map[place]*entry // by first label
	parkedBytes int
	rejections  uint64
	retryAt     Time
	passAt      Time
	kickSince   Time // txs parked since then are due now
	kickedYoung bool
}

// lot holds the parked txs that came over one link, oldest first.
type lot struct {
	entries fifo[*entry]
	listed  bool
	bytes   int
	spentAt Time // retries are paid for up to this time
	// failures rises with first rejections and falls with admissions.
	failures int
}

// refusal keeps a tx from being fetched again.
type refusal struct {
	until     Time
	refetches int
}

// allowance is how much a link may queue for the mempool. It shrinks for a link
// that sends little but invalid txs, so that others do not wait behind them.
func (l *Link) allowance() int {
	if l.lot.failures > retryBurst {
		return linkReserve
	}
	return linkBuffered
}

func (c *Core) park(e *entry) {
	l := e.source
	if e.tries == 0 {
		c.rejections++
		c.stats.RejectedTxs++
		e.parkedAt, e.serial = c.now, c.rejections
		l.lot.failures = min(l.lot.failures+1, 2*retryBurst)
		l.lot.entries.push(e)
		if len(e.labels) > 0 {
			e.parkedAs = e.labels[0].place()
			c.parkedAt[e.parkedAs] = e
		}
		if !l.lot.listed {
			l.lot.listed = true
			c.lots = append(c.lots, l)
		}
	}
	e.tries++
	c.setState(e, parked)
	age := c.now - e.parkedAt
	if age > parkTime {
		c.refuseTx(e, refusedTime)
		return
	}
	e.retryAt = c.now + max(age, firstRetry)
	c.retryBy(e.retryAt)
	for c.parkedBytes > MaxParked {
		c.evictParked()
	}
}

func (c *Core) retryBy(t Time) {
	c.retryAt = min(c.retryAt, t)
	c.wakeAt(t)
}

// noteAdmitted makes parked txs due if this one may be what they waited for.
func (c *Core) noteAdmitted(e *entry) {
	if e.source == nil || e.state == accepted {
		return
	}
	c.retrySuccessors(e)
	lot := &e.source.lot
	lot.failures = max(lot.failures-2, 0)
	if e.tries > 0 {
		lot.spentAt -= time.Second / retryRate
		c.kickSince = min(c.kickSince, e.parkedAt-orderTime)
		c.retryBy(max(c.now, c.passAt+minPassGap))
	} else if e.attempts > 0 {
		c.kickYoung()
	}
}

// retrySuccessors puts the parked txs that follow this one in its stream first
// in line, since it is most likely what they waited for.
func (c *Core) retrySuccessors(e *entry) {
	if len(c.parkedAt) == 0 || len(e.labels) == 0 {
		return
	}
	at := e.labels[0].place()
	for range maxOffers {
		at.seq++
		next := c.parkedAt[at]
		if next == nil || next.state != parked {
			return
		}
		c.retry(next)
	}
}

func (c *Core) retry(e *entry) {
	c.setState(e, queued)
	c.front.push(e)
	c.stats.RetriedTxs++
}

func (c *Core) kickYoung() {
	if len(c.lots) > 0 {
		c.kickedYoung = true
		c.retryBy(max(c.now, c.passAt+minPassGap))
	}
}

func (e *entry) inLot() bool { return e.transit != nil }

// retryParked puts the parked txs that are due first in line, in the order in
// which they came.
func (c *Core) retryParked() {
	if c.now < c.retryAt {
		return
	}
	const price = time.Second / retryRate
	var due []*entry
	next := Never
	for _, l := range c.lots {
		lot := &l.lot
		lot.entries.filter((*entry).inLot)
		lot.listed = lot.entries.len() > 0
		lot.spentAt = max(lot.spentAt, c.now-retryBurst*price)
		var waiting []*entry
		for _, e := range lot.entries.items() {
			if e.state != parked {
				continue
			}
			if e.parkedAt >= c.kickSince || c.kickedYoung && e.tries < youngTries {
				e.retryAt = min(e.retryAt, c.now)
			}
			if e.retryAt <= c.now {
				waiting = append(waiting, e)
			} else {
				next = min(next, e.retryAt)
			}
		}
		// What the link cannot pay for now keeps its turn for the next pass.
		if affordable := int((c.now - lot.spentAt) / price); len(waiting) > affordable {
			slices.SortStableFunc(waiting, func(a, b *entry) int { return cmp.Compare(a.retryAt, b.retryAt) })
			waiting, next = waiting[:affordable], min(next, c.now+4*firstRetry)
		}
		lot.spentAt += Time(len(waiting)) * price
		due = append(due, waiting...)
	}
	c.lots = slices.DeleteFunc(c.lots, func(l *Link) bool { return !l.lot.listed })
	c.retryAt, c.kickSince, c.kickedYoung, c.passAt = Never, Never, false, c.now
	c.retryBy(max(next, c.now+firstRetry))
	slices.SortFunc(due, func(a, b *entry) int { return cmp.Compare(a.serial, b.serial) })
	for _, e := range due {
		c.retry(e)
	}
}

// evictParked drops the oldest tx of the link with the most.
func (c *Core) evictParked() {
	l := slices.MaxFunc(c.lots, func(a, b *Link) int { return cmp.Compare(a.lot.bytes, b.lot.bytes) })
	e := l.lot.entries.pop()
	if !e.inLot() {
		return
	}
	c.stats.Drops.Parked++
	before, _ := c.refused.get(e.id)
	if c.now-e.parkedAt >= orderTime || before.refetches == maxRefetches {
		c.refuseTx(e, refusedTime)
		return
	}
	wait := orderTime << (2 * before.refetches)
	for _, holder := range c.links {
		if e.theirs.has(holder) {
			holder.relistAt = max(holder.relistAt, c.now+wait)
			c.wakeAt(holder.relistAt)
		}
	}
	c.refused.put(e.id, refusal{until: c.now + wait, refetches: before.refetches + 1})
	c.forget(e)
}

func (c *Core) refuseTx(e *entry, wait Time) {
	c.refused.put(e.id, refusal{until: c.now + wait, refetches: maxRefetches})
	c.forget(e)
}
