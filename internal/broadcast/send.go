package broadcast

import (
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

type itemKind uint8

const (
	waveBody itemKind = iota
	waveID
	listedID
)

// item is a tx that waits to be sent or named on a link.
type item struct {
	entry *entry
	label label
	kind  itemKind
}

// The transport sends nothing until a flush interval after its first write. On
// a busy link, what comes early in that interval is gathered into one packet,
// which still makes the same flush.
const busyWindowItems = 4

type pacing struct {
	windowAt  Time
	inWindow  int
	holdUntil Time
	holding   bool
}

func (c *Core) enqueue(l *Link, it item) {
	if !l.live && l.page == 0 {
		return // it overflowed during this event
	}
	if l.outbox.len() == maxOutbox {
		c.overflow(l)
		return
	}
	if l.outbox.len() == 0 {
		l.queuedAt = c.now
	} else if l.live && c.now-l.queuedAt > lagPersists+c.cfg.Flush {
		l.queuedAt = c.now
		c.lagged(l)
	}
	it.entry.told.add(l)
	l.outbox.push(it)
	if !l.holding {
		if l.holding = c.now < l.holdUntil && l.live; l.holding {
			c.wakeAt(l.holdUntil)
		} else {
			c.markReady(l)
		}
	}
}

func (c *Core) pace(l *Link, items int) {
	if elapsed := c.now - l.windowAt; elapsed >= c.cfg.Flush {
		if l.inWindow >= busyWindowItems && elapsed < 2*c.cfg.Flush {
			l.holdUntil = c.now + c.cfg.Flush*3/4
		}
		l.windowAt, l.inWindow = c.now, 0
	}
	l.inWindow += items
}

// Next returns the next packet for a link, or nil. The host must send every
// packet in order, or else remove the link.
func (c *Core) Next(now Time, l *Link) *Packet {
	if l.closed {
		return nil
	}
	c.now = now
	c.queuePage(l)
	if l.greeted && !c.hasWork(l) {
		return nil
	}
	packet := &Packet{Packet: l.control}
	wire := &packet.Packet
	l.control = pb.Packet{}
	if !l.greeted {
		l.greeted = true
		wire.Hello = &pb.Hello{Version: Version, MaxTxBytes: uint64(c.cfg.MaxTxBytes), Salt: l.salt, Strict: c.cfg.Strict}
	}
	wire.Steers = c.takeSteers(l)
	batch := batch{packet: wire}
	c.fillServed(l, &batch)
	c.fillWaves(l, &batch)
	wire.PageEnd = l.takePageEnd()
	// A summary must not overtake the txs that it covers.
	if l.outbox.len() == 0 {
		wire.Summary = c.summarize(l, wire, wire.Size() > 0)
	}
	if l.sentHeight != c.height && (!l.live || wire.Size() > 0) {
		wire.Height, l.sentHeight = c.height, c.height
	}
	c.stamp(l, wire, batch.bytes)
	size := wire.Size()
	if size == 0 {
		return nil
	}
	c.pace(l, batch.items)
	c.stats.Sent.count(size, wire)
	if l.outbox.len() > 0 || l.toServe.len() > 0 || l.page > 0 {
		c.markReady(l)
	}
	return packet
}

func (c *Core) hasWork(l *Link) bool {
	control := &l.control
	return l.outbox.len() > 0 || l.toServe.len() > 0 || len(l.steered) > 0 || l.paging ||
		len(control.Pull) > 0 || len(control.Expands) > 0 || control.List != nil || control.Pause || control.Lagging ||
		!l.live && l.sentHeight != c.height || c.now >= c.summaryDeadline(l)
}

// batch is a packet being filled.
type batch struct {
	packet       *pb.Packet
	items, bytes int
}

// take reports whether an item fits, and counts it if so. The first always does.
func (b *batch) take(size int) bool {
	if b.items > 0 && (b.items == maxItems || b.bytes+size > batchBytes) {
		return false
	}
	b.items++
	b.bytes += size
	return true
}

func (c *Core) fillServed(l *Link, b *batch) {
	for l.toServe.len() > 0 {
		var body []byte
		if e := c.entries[l.toServe.items()[0]]; e != nil && e.state == pooled && l.accepts(e) && !c.cfg.ListenOnly {
			body = e.body
		}
		if !b.take(len(body)) {
			return
		}
		l.toServe.pop()
		b.packet.Served = append(b.packet.Served, body)
	}
}

func (c *Core) fillWaves(l *Link, b *batch) {
	var wave *pb.Wave
	var next item // what would continue wave
	for l.outbox.len() > 0 {
		it := l.current(l.outbox.items()[0])
		e := it.entry
		if e.state != pooled || !l.accepts(e) || l.unwanted(it) {
			e.told.remove(l)
			l.outbox.pop()
			continue
		}
		size := len(ID{})
		if it.kind == waveBody {
			size = len(e.body)
		}
		if !b.take(size) {
			return
		}
		l.outbox.pop()
		if wave == nil || it.kind != next.kind || it.label != next.label {
			wave = c.startWave(l, it, b.packet)
		}
		if it.kind == waveBody {
			wave.Txs = append(wave.Txs, e.body)
		} else {
			wave.Ids = appendID(wave.Ids, e.id, len(e.body))
		}
		if next = it; it.label.stream != nil {
			next.label.seq++
		}
	}
}

// current takes into account what has happened while an item waited.
func (l *Link) current(it item) item {
	switch s := it.label.stream; {
	case s == nil || s.evicted:
		it.label, it.kind = label{}, listedID
	case it.kind == waveBody && (it.entry.theirs.has(l) || s.edge(l).service > pushing):
		it.kind = waveID
	}
	return it
}

// unwanted reports whether the peer muted the stream while the item waited.
func (l *Link) unwanted(it item) bool {
	return it.kind != listedID && !l.hello.Strict && it.label.stream.edge(l).service == muted
}

// startWave leaves out a level or filter that the link has been sent already.
func (c *Core) startWave(l *Link, it item, packet *pb.Packet) *pb.Wave {
	wave := &pb.Wave{}
	packet.Waves = append(packet.Waves, wave)
	s := it.label.stream
	if s == nil {
		return wave
	}
	wave.Slot, wave.Seq, wave.Listed = c.slotOn(l, s, packet), it.label.seq, it.kind == listedID
	at := s.edge(l)
	if at.sentLevel != s.out.level {
		wave.Level, at.sentLevel = s.out.level, s.out.level
	}
	if it.kind == waveBody && at.sentFilter != s.out.filter {
		wave.Filter, at.sentFilter = s.out.filter.encode(), s.out.filter
	}
	return wave
}

// slotOn returns the stream's number on the wire, binding it on first use.
func (c *Core) slotOn(l *Link, s *stream, packet *pb.Packet) uint32 {
	slot := uint32(s.slot + 1)
	if at := s.edge(l); !at.bound {
		at.bound = true
		packet.Bindings = append(packet.Bindings, &pb.Binding{Slot: slot, Stream: s.id})
	}
	return slot
}
