package broadcast

import (
	"slices"
	"time"
)

// Verdict is the mempool's answer to an offer.
type Verdict uint8

const (
	// Accepted means that the tx passed the check; Added follows.
	Accepted Verdict = iota
	// Known means that the mempool has seen the tx before.
	Known
	// Rejected means that the app refused the tx, perhaps only for now.
	Rejected
	// Later means that the mempool is full or busy and did not look at the tx.
	Later
)

const (
	maxOffers     = 128
	maxOfferBytes = 1 << 20
	// fullRetry is a fallback: a block, which makes room, ends the wait.
	fullRetry = 250 * time.Millisecond
	// acceptedTime is how long Added may follow Accepted. CometBFT drops a
	// checked tx without a word if the mempool filled during the check.
	acceptedTime = 3 * time.Second
	// knownTime is how long a tx in the mempool's cache is not fetched again.
	knownTime = 5 * time.Second
)

type admission struct {
	queue     fifo[*entry]
	front     fifo[*entry] // to offer before the queue: retries, and those put off
	batch     []*entry
	unblocked []*lane
	awaited   fifo[awaited]
	fullUntil Time

	bufferedBytes int // held, queued or offered
	queuedBytes   int // queued or offered
}

type awaited struct {
	entry *entry
	until Time
}

// HasOffers reports whether Offers is worth calling.
func (c *Core) HasOffers(now Time) bool {
	return c.batch == nil && now >= c.fullUntil &&
		(c.queue.len() > 0 || c.front.len() > 0 || now >= c.retryAt)
}

// Offers returns txs for the host to hand to the mempool, in this order. It
// returns no more until Checked has been called.
func (c *Core) Offers(now Time) []Tx {
	if !c.HasOffers(now) {
		return nil
	}
	c.now = now
	c.retryParked()
	var offers []Tx
	bytes := 0
	for _, from := range []*fifo[*entry]{&c.front, &c.queue} {
		for from.len() > 0 && len(offers) < maxOffers && bytes < maxOfferBytes {
			if e := from.pop(); e.state == queued {
				c.setState(e, offered)
				c.batch = append(c.batch, e)
				offers = append(offers, Tx{ID: e.id, Body: e.body})
				bytes += len(e.body)
			}
		}
	}
	c.settle()
	return offers
}

// Checked takes one verdict for each tx of the last Offers.
func (c *Core) Checked(now Time, verdicts []Verdict) {
	c.now = now
	var later []*entry
	for i, e := range c.batch {
		if e.state != offered {
			continue // Added or Block came first
		}
		switch verdicts[i] {
		case Accepted:
			c.noteAdmitted(e)
			c.setState(e, accepted)
			c.awaited.push(awaited{e, now + acceptedTime})
		case Known:
			c.refuseTx(e, knownTime)
		case Rejected:
			c.park(e)
		case Later:
			c.setState(e, queued)
			later = append(later, e)
		}
	}
	c.batch = nil
	if len(later) > 0 {
		c.front = fifo[*entry]{buf: slices.Concat(later, c.front.items())}
		c.fullUntil = now + fullRetry
		c.wakeAt(c.fullUntil)
	}
	c.expireAccepted()
	c.pullAgain = c.pullAgain || c.starved
	c.settle()
}

func (c *Core) expireAccepted() {
	for c.awaited.len() > 0 {
		next := c.awaited.items()[0]
		if next.entry.state == accepted {
			if !c.due(next.until) {
				return
			}
			c.park(next.entry)
		}
		c.awaited.pop()
	}
}
