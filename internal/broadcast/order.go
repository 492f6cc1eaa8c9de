package broadcast

import "slices"

// lane holds txs in the order in which one peer named them. A tx goes to the
// mempool when it heads any lane, since each peer's order is one that a mempool
// has accepted. So a peer that names a tx and withholds it blocks only itself.
type lane struct {
	link    *Link
	items   fifo[*entry]
	scanned int // items at the front that need no pull from this link
	listed  bool
}

// laneFor returns the lane in which a mention must wait. Waves wait only for
// their own stream; all else waits for the peer's whole order.
func (c *Core) laneFor(l *Link, s *stream, e *entry, inRace bool) *lane {
	if s == nil || c.cfg.Strict {
		return &l.ordered
	}
	at := s.edge(l)
	if !inRace || at.listed != nil && at.listed.waitsIn(&l.ordered) {
		at.listed = e // the stream's later waves follow it there
		return &l.ordered
	}
	at.listed = nil
	if at.lane == nil {
		at.lane = &lane{link: l}
	}
	return at.lane
}

func (c *Core) wait(in *lane, e *entry) {
	if e.state == held && in.items.len() == 0 && !c.awaitsBlock(in) {
		c.release(e)
		return
	}
	if e.waitsIn(in) {
		return
	}
	e.lanes = append(e.lanes, in)
	in.items.push(e)
	in.link.backlog++
	if !in.listed {
		in.listed = true
		in.link.lanes = append(in.link.lanes, in)
	}
	c.pullAgain = true
}

// awaitsBlock reports whether a lane's txs may follow ones in a block that we
// have yet to apply, and would get no second try.
func (c *Core) awaitsBlock(in *lane) bool { return c.cfg.Strict && in.link.height > c.height }

// release passes a tx on to the queue for the mempool.
func (c *Core) release(e *entry) {
	c.resolve(e)
	c.setState(e, queued)
	c.queue.push(e)
}

func (c *Core) advanceLanes() {
	for i := 0; i < len(c.unblocked); i++ {
		in := c.unblocked[i]
		for in.items.len() > 0 {
			e := in.items.items()[0]
			if e.waitsIn(in) {
				if e.state == wanted || c.awaitsBlock(in) {
					break
				}
				c.release(e)
			}
			in.items.pop()
			in.link.backlog--
			in.scanned = max(in.scanned-1, 0)
		}
		c.pullAgain = true
	}
	clear(c.unblocked)
	c.unblocked = c.unblocked[:0]
}

// leaveLanes notes that a peer cannot give us this tx after all.
func (c *Core) leaveLanes(l *Link, e *entry) {
	if e.state > held {
		return
	}
	e.lanes = slices.DeleteFunc(e.lanes, func(in *lane) bool {
		if in.link == l {
			c.unblocked = append(c.unblocked, in)
		}
		return in.link == l
	})
	switch {
	case len(e.lanes) > 0:
	case e.state == held && !c.cfg.Strict:
		c.release(e)
	default:
		e.labels = nil // not resolved: other peers' summaries must still fail
		c.forget(e)
	}
}

func (c *Core) dropLanes(l *Link) {
	for _, in := range l.lanes {
		for _, e := range in.items.items() {
			c.leaveLanes(l, e)
		}
		*in = lane{link: l}
	}
	l.lanes, l.backlog = nil, 0
}

func (c *Core) backlogLimit() int { return max(minBacklog, totalBacklog/max(len(c.links), 4)) }
