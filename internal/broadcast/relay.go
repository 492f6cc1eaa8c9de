package broadcast

import "slices"

// relay passes on a tx that the mempool has just admitted.
func (c *Core) relay(e *entry) {
	first := true
	for _, at := range e.labels {
		if at.stream.evicted {
			continue
		}
		if first {
			e.prev, at.stream.last = at.stream.last, e
			c.tryCandidates(e, at.stream)
		}
		c.relayIn(e, at, first)
		first = false
	}
	for _, l := range c.links {
		if !l.live {
			continue
		}
		// A tx of no stream is in no summary, and a strict peer needs no gaps.
		if (first || l.hello.Strict) && !e.told.has(l) && !e.theirs.has(l) && !c.cfg.Without.Repair {
			c.enqueue(l, item{entry: e, label: e.firstLabel(), kind: listedID})
		}
		c.noteUnsummarized(l)
	}
}

func (e *entry) firstLabel() label {
	for _, at := range e.labels {
		if !at.stream.evicted {
			return at
		}
	}
	return label{}
}

// tryCandidates applies the rule: it picks neighbours that the filter does not
// hold and that have given no feedback. Earlier picks that have not answered
// count against the fan-out, so a burst costs no more copies than one wave.
func (c *Core) tryCandidates(e *entry, s *stream) {
	c.testFilter(s)
	var candidates []*Link
	trials, children := 0, 0
	for _, l := range c.links {
		at := s.edge(l)
		if c.cfg.Without.Feedback {
			s.serve(l, open)
		}
		switch {
		case at.service == trial:
			trials++
			children++
		case at.service == pushing:
			children++
		case at.service == open && l.live && !at.inFilter && !e.theirs.has(l):
			candidates = append(candidates, l)
		}
	}
	level := int(s.in.level)
	count := min(c.cfg.Rule.fanoutAt(level, len(c.links))-trials, c.childLimit()-children)
	if len(candidates) == 0 || count <= 0 || level == maxLevel {
		return
	}
	for _, l := range c.pick(candidates, level, count) {
		s.serve(l, trial)
	}
}

// relayIn sends a tx down one stream. In any but its first it goes only to
// those who asked for that stream, and its body goes out once at most.
func (c *Core) relayIn(e *entry, at label, first bool) {
	s := at.stream
	c.buildHeader(s)
	for _, l := range c.links {
		if !l.live {
			continue
		}
		edge, kind := s.edge(l), waveID
		switch edge.service {
		case muted:
			continue
		case open, announced:
			if !first {
				continue
			}
		case trial:
			// An origin's neighbours get the tx no other way so soon.
			if !e.pushed && (len(e.body) < largeTx || s.own || c.cfg.Without.Repair) {
				kind = waveBody
			}
		case pushing:
			if !e.pushed {
				kind = waveBody
			}
		}
		if kind == waveID && c.cfg.Without.Repair {
			continue
		}
		c.enqueue(l, item{entry: e, label: at, kind: kind})
	}
	e.pushed = true
}

// backfill names the stream's txs after a number that the peer may lack, so that
// it does not admit a later one first.
func (c *Core) backfill(l *Link, s *stream, after uint64) {
	var missed []*entry
	for e := s.last; e != nil && e.state == pooled && !e.told.has(l) && !e.theirs.has(l) && e.firstLabel().seq > after; e = e.prev {
		missed = append(missed, e)
	}
	for _, e := range slices.Backward(missed) {
		c.enqueue(l, item{entry: e, label: e.firstLabel(), kind: waveID})
	}
}
