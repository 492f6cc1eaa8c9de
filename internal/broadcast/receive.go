package broadcast

import (
	"errors"
	"fmt"
	"slices"
	"time"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Receive handles a packet from a peer. After an error, which no honest peer
// causes, the host must close the connection and remove the link.
func (c *Core) Receive(now Time, l *Link, packet *Packet) error {
	if l.closed {
		return nil
	}
	c.now = now
	l.heardAt = now
	c.stats.Received.count(packet.wireSize, &packet.Packet)
	defer c.settle()
	if err := c.receiveControl(l, &packet.Packet); err != nil {
		return err
	}
	for _, tx := range packet.served {
		if err := c.receiveServed(l, tx); err != nil {
			return err
		}
	}
	for i, wave := range packet.Waves {
		if err := c.receiveWave(l, wave, packet.mentions[i]); err != nil {
			return err
		}
	}
	if packet.PageEnd == pb.PageEnd_PAGE_END_MORE {
		l.more = true
		c.manageIntake(l)
	}
	if packet.Summary != nil {
		return c.receiveSummary(l, packet.Summary)
	}
	return nil
}

func (c *Core) receiveControl(l *Link, packet *pb.Packet) error {
	switch {
	case l.hello == nil && packet.Hello == nil:
		return errors.New("the first packet has no hello")
	case l.hello != nil && packet.Hello != nil:
		return errors.New("a second hello")
	case packet.Hello != nil:
		l.hello, l.paused = packet.Hello, true
	}
	if packet.Height != 0 || packet.Hello != nil {
		l.height = packet.Height
	}
	c.manageIntake(l)
	if packet.Clock != 0 {
		c.stamped(l, packet.Clock)
	}
	if packet.Lagging {
		c.lagged(l)
	}
	for _, bind := range packet.Bindings {
		*grownAt(&l.bound, int(bind.Slot)-1) = binding{stream: bind.Stream}
	}
	if packet.Pause {
		c.stopSending(l)
	}
	if packet.List != nil {
		c.receiveList(l, packet.List)
	}
	for _, steer := range packet.Steers {
		c.steered(l, steer)
	}
	for _, expand := range packet.Expands {
		if err := c.expand(l, expand); err != nil {
			return err
		}
	}
	return c.receivePull(l, packet.Pull)
}

func (l *Link) binding(slot uint64) (*binding, error) {
	if slot == 0 || slot > uint64(len(l.bound)) || l.bound[slot-1].stream == 0 {
		return nil, fmt.Errorf("stream slot %d is not bound", slot)
	}
	return &l.bound[slot-1], nil
}

// mention is a peer's word that it has a tx, with or without the body.
type mention struct {
	Tx
	size int
}

func (c *Core) receiveWave(l *Link, wave *pb.Wave, mentions []mention) error {
	var bound *binding
	if wave.Slot != 0 {
		var err error
		if bound, err = l.binding(uint64(wave.Slot)); err != nil {
			return err
		}
		if wave.Level != 0 {
			bound.header.level = wave.Level
		}
		if len(wave.Filter) != 0 {
			bound.header.filter = decodeFilter(wave.Filter)
		}
	}
	c.stats.WaveTxs += uint64(len(wave.Txs))
	for i, m := range mentions {
		if m.size > c.cfg.MaxTxBytes {
			return fmt.Errorf("a tx of %d bytes, over the %d that we stated", m.size, c.cfg.MaxTxBytes)
		}
		if l.backlog >= c.backlogLimit() {
			c.stats.Drops.Backlog++
			c.pause(l, 0)
		}
		if l.paused {
			continue
		}
		var at label
		if bound != nil {
			at = label{c.streamFor(bound.stream), wave.Seq + uint64(i)}
		}
		c.mentioned(l, m, at, bound, !wave.Listed && bound != nil)
	}
	return nil
}

// mentioned handles one tx of a wave. inRace says that it was sent as soon as
// the peer had it, so that its timing counts as feedback.
func (c *Core) mentioned(l *Link, m mention, at label, bound *binding, inRace bool) {
	e := c.entries[m.ID]
	if e == nil && !c.isOld(l, m.ID) {
		e = &entry{id: m.ID, transit: &transit{size: m.size, pullAt: Never}}
		c.entries[m.ID] = e
	}
	news := e != nil && e.state == wanted
	if !news && m.Body != nil {
		c.stats.DuplicateTxs++
	}
	if e == nil {
		if at.stream != nil {
			c.resolveLabel(at, m.ID)
		}
	} else {
		e.theirs.add(l)
		c.addLabel(e, at)
	}
	switch {
	case !inRace:
	case !news:
		c.late(l, at.stream, m.Body != nil)
	case m.Body != nil:
		at.stream.enter(l, bound.header)
		c.stats.Levels[min(at.stream.in.level, MaxCountedLevel)]++
		c.delivered(l, at, e)
	default:
		if e.first == nil {
			e.first, e.firstAt = l, c.now
		}
		c.early(l, at.stream)
	}
	if e == nil || e.state > held {
		return
	}
	if news {
		e.size = min(e.size, m.size)
		if m.Body == nil || !c.takePush(l, e, m.Body) {
			e.pullAt = min(e.pullAt, c.now+c.pullDelay(l, at, m.size, inRace))
		}
	}
	c.wait(c.laneFor(l, at.stream, e, inRace), e)
}

// isOld reports whether a tx that we do not hold is one that we are done with.
// A peer that still has it after seeing the same block had it submitted anew.
func (c *Core) isOld(l *Link, id ID) bool {
	if height, ok := c.left.get(id); ok && l.height < height {
		return true
	}
	refused, ok := c.refused.get(id)
	return ok && c.now < refused.until
}

func (c *Core) addLabel(e *entry, at label) {
	if at.stream == nil || slices.Contains(e.labels, at) {
		return
	}
	if e.state > held {
		c.resolveLabel(at, e.id)
	}
	if len(e.labels) == maxLabels || at.stream.own {
		return
	}
	e.labels = append(e.labels, at)
	if e.state == pooled && !c.cfg.ListenOnly {
		c.relayIn(e, at, false)
	}
}

// takePush keeps a body that we did not ask for, if there is room. If not, it
// is pulled when there is.
func (c *Core) takePush(l *Link, e *entry, body []byte) bool {
	if l.buffered+len(body) > linkReserve && (c.bufferedBytes >= MaxBuffered || l.buffered >= l.allowance()) {
		c.stats.Drops.Buffer++
		return false
	}
	c.takeBody(l, e, body)
	return true
}

func (c *Core) takeBody(l *Link, e *entry, body []byte) {
	e.body, e.source = body, l
	c.setState(e, held)
	c.unblocked = append(c.unblocked, e.lanes...)
}

// pullDelay is how long a named tx is given to arrive unasked.
func (c *Core) pullDelay(l *Link, at label, size int, inRace bool) Time {
	s := at.stream
	flooding := c.now-c.floodedAt < 10*time.Second
	switch {
	case s == nil && flooding:
		return coldGrace + c.cfg.slack()
	case s == nil || s.parent == l:
		return 0
	case s.parent != nil && (!inRace || at.seq < s.have):
		return transferTime(size) // its summary has waited already, or the parent has passed it
	case s.parent != nil:
		return c.grace() + transferTime(size)
	case inRace && s.last == nil && size < largeTx, flooding:
		return coldGrace + c.cfg.slack()
	default:
		return 0
	}
}
