package sim

import (
	"encoding/binary"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/bloomhop/bloomhop/internal/broadcast"
)

// CometBFT cuts a message into packets, buffers them until its flush timer
// fires or the buffer fills, and pads each write to whole encrypted frames.
const (
	packetPayload  = 1024
	packetOverhead = 13
	framePayload   = 1024
	frameBytes     = 1044
	writeBuffer    = 64 << 10
	// socketBuffer is what a sender can write ahead of the wire.
	socketBuffer = 256 << 10
)

// edge is a link of the graph, which may or may not be connected now.
type edge struct {
	a, b   *Node
	delay  Time
	ab, ba *pipe // nil when not connected
	down   bool
	silent bool
}

// pipe is one direction of a connection.
type pipe struct {
	edge     *edge
	from, to *Node
	back     *pipe
	link     *broadcast.Link // the sender's; nil if either end is stock
	closed   bool

	flooding []*Tx // waiting for room
	buffer   []message
	buffered int
	flushAt  Time // 0 when the timer is not set
	unsent   int  // bytes in the socket
	blocked  bool // there is more to send when they drain
	freeAt   Time // when the link can next transmit
	arriveAt Time
	stalled  []func() // arrivals kept back by a silent cut or a paused node
}

// message is a flooded tx or an encoded packet.
type message struct {
	tx     *Tx
	packet []byte
}

func (m message) size() int {
	if m.tx != nil {
		inner := 1 + protowire.SizeBytes(len(m.tx.Body))
		return 1 + protowire.SizeBytes(inner)
	}
	return len(m.packet)
}

func (e *edge) connect() {
	if e.ab != nil || e.down || !e.a.up || !e.b.up {
		return
	}
	e.ab, e.ba = &pipe{edge: e, from: e.a, to: e.b}, &pipe{edge: e, from: e.b, to: e.a}
	e.ab.back, e.ba.back = e.ba, e.ab
	e.a.attach(e.ab)
	e.b.attach(e.ba)
}

// disconnect closes the connection. Each end notices after the link's delay.
func (e *edge) disconnect() {
	if e.ab == nil {
		return
	}
	ends := [2]*pipe{e.ab, e.ba}
	e.ab, e.ba = nil, nil
	for _, p := range ends {
		p.closed = true
		p.from.net.After(e.delay, func() { p.from.detach(p) })
	}
}

func (e *edge) cut(silent bool) {
	if silent {
		e.silent = true
		return
	}
	e.down = true
	e.disconnect()
}

func (e *edge) heal() {
	e.down, e.silent = false, false
	e.resume()
	e.connect()
}

func (e *edge) resume() {
	if e.ab == nil {
		return
	}
	for _, p := range [2]*pipe{e.ab, e.ba} {
		for len(p.stalled) > 0 && !p.stalls() {
			arrive := p.stalled[0]
			p.stalled = p.stalled[1:]
			arrive()
		}
		p.drained(0)
	}
}

func (p *pipe) stalls() bool { return p.edge.silent || p.to.paused }

func (p *pipe) full() bool {
	p.blocked = p.blocked || p.unsent >= socketBuffer || p.from.Jammed
	return p.blocked || p.closed
}

func (p *pipe) flood(tx *Tx) {
	p.flooding = append(p.flooding, tx)
	p.sendFlood()
}

func (p *pipe) sendFlood() {
	sent := 0
	for ; sent < len(p.flooding) && !p.full(); sent++ {
		if tx := p.flooding[sent]; p.from.Holds(tx) {
			p.write(message{tx: tx})
		}
	}
	if sent == len(p.flooding) {
		p.flooding = p.flooding[:0]
	} else {
		p.flooding = p.flooding[sent:]
	}
}

func (p *pipe) sendPacket() {
	if p.full() {
		return
	}
	node := p.from
	packet := node.core.Next(node.net.now, p.link)
	if packet == nil {
		return
	}
	if node.Tamper != nil {
		node.Tamper(p.to, &packet.Packet)
	}
	encoded, err := packet.Marshal()
	if err != nil {
		panic(err)
	}
	var head [16]byte
	binary.LittleEndian.PutUint64(head[:], uint64(node.net.now))
	binary.LittleEndian.PutUint64(head[8:], uint64(node.Index)<<32|uint64(p.to.Index))
	_, _ = node.net.trace.Write(head[:])
	_, _ = node.net.trace.Write(encoded)
	if len(encoded) > 0 {
		p.write(message{packet: encoded})
	}
}

func (p *pipe) write(m message) {
	size := m.size()
	p.buffer = append(p.buffer, m)
	p.buffered += size + (size+packetPayload-1)/packetPayload*packetOverhead
	net := p.from.net
	if p.buffered >= writeBuffer {
		p.flush()
	} else if p.flushAt == 0 {
		p.flushAt = net.now + net.Flush + 1
		net.After(net.Flush, func() {
			p.flushAt = 0
			p.flush()
		})
	}
}

func (p *pipe) flush() {
	if len(p.buffer) == 0 {
		return
	}
	net, messages := p.from.net, p.buffer
	tcp := (p.buffered + framePayload - 1) / framePayload * frameBytes
	p.buffer, p.buffered = nil, 0

	p.freeAt = max(p.freeAt, net.now) + transmit(tcp, net.LinkRate)
	p.from.uploadFreeAt = max(p.from.uploadFreeAt, net.now) + transmit(tcp, net.Upload)
	sentAt := max(p.freeAt, p.from.uploadFreeAt)
	p.arriveAt = max(p.arriveAt, sentAt+p.edge.delay+Time(net.rng.Int64N(int64(net.Jitter)+1)))
	p.unsent += tcp
	arrive := func() {
		if !p.closed {
			p.to.receive(p.back, messages, tcp)
			p.drained(tcp)
		}
	}
	net.After(p.arriveAt-net.now, func() {
		if p.stalls() || len(p.stalled) > 0 {
			p.stalled = append(p.stalled, arrive)
		} else {
			arrive()
		}
	})
}

func (p *pipe) drained(bytes int) {
	p.unsent -= bytes
	if !p.blocked || p.closed || p.from.paused {
		return
	}
	p.blocked = false
	if p.link == nil {
		p.sendFlood()
		return
	}
	p.sendPacket()
	p.from.dispatch()
}

func transmit(bytes, rate int) Time {
	if rate == 0 {
		return 0
	}
	return Time(bytes) * time.Second / Time(rate)
}
