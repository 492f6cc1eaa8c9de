package broadcast

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// Every link is told of every tx, but in a summary: runs of stream numbers and
// one digest of the txs' hashes. The numbers only say where to look. If the
// digest of what the receiver has there differs, it asks for the ids.
const (
	fastSummary = time.Second
	// slowSummary applies under busyTxs a summary, where each would cost a
	// frame of its own. Links take turns, so some neighbour's comes much sooner.
	slowSummary = 4 * time.Second
	busyTxs     = 8
	// checkDelay lets the parent's copies of a summary's last txs arrive.
	checkDelay = 150 * time.Millisecond
	// maxSummaryTxs bounds the work of checking one summary.
	maxSummaryTxs = 4096
)

type summarizing struct {
	summarized uint64 // index of the last tx covered
	summaryAt  Time
	pendingAt  Time // when the first uncovered tx was admitted
	wasBusy    bool
	jitter     float64
	spans      fifo[span] // summaries that the peer may still have expanded
}

type span struct{ after, through uint64 }

// segment is a received summary that awaits its check.
type segment struct {
	summary *pb.Summary
	runs    []run
	checkAt Time
}

type run struct {
	slot  uint64
	first place
	count uint64
}

func salted(salt, fingerprint uint64) uint64 {
	var buf [16]byte
	binary.LittleEndian.PutUint64(buf[:], salt)
	binary.LittleEndian.PutUint64(buf[8:], fingerprint)
	return xxhash.Sum64(buf[:])
}

func (c *Core) noteUnsummarized(l *Link) {
	switch c.head - l.summarized {
	case 1:
		l.pendingAt = c.now
		fallthrough
	case busyTxs, maxSummaryTxs:
		c.wakeAt(c.summaryDeadline(l))
	}
}

func (c *Core) summaryPeriod(l *Link) Time {
	if l.wasBusy || c.head-l.summarized >= busyTxs {
		return fastSummary
	}
	return min(slowSummary, Time(len(c.links))*fastSummary/2)
}

func (c *Core) summaryDeadline(l *Link) Time {
	pending := c.head - l.summarized
	if !l.live || pending == 0 || c.cfg.Without.Repair {
		return Never
	}
	if pending >= maxSummaryTxs {
		return c.now
	}
	period := c.summaryPeriod(l)
	return onGrid(max(l.summaryAt+period, l.pendingAt+Time(l.jitter*float64(period))))
}

// onGrid rounds a deadline up, so that timers with slack share a wake-up.
func onGrid(t Time) Time {
	const step = 50 * time.Millisecond
	return (t + step - 1) / step * step
}

// summarize returns the summary that is due, or nearly due if it can ride.
func (c *Core) summarize(l *Link, packet *pb.Packet, riding bool) *pb.Summary {
	deadline := c.summaryDeadline(l)
	if riding {
		deadline -= c.summaryPeriod(l) / 8
	}
	if c.now < deadline {
		return nil
	}
	covered := c.logAfter(l.summarized)
	summary := &pb.Summary{Through: c.head}
	if len(covered) > maxSummaryTxs {
		covered = covered[:maxSummaryTxs]
		summary.Through = covered[maxSummaryTxs-1].index
	}
	sent := span{after: l.summarized, through: summary.Through}
	l.wasBusy = sent.through-sent.after >= busyTxs
	l.summarized, l.summaryAt = sent.through, c.now
	c.wakeAt(c.summaryDeadline(l))

	var runs []run
	for _, e := range covered {
		if !l.summarizes(e) {
			continue
		}
		summary.Digest += salted(l.salt, e.id.fingerprint())
		at := e.firstLabel()
		s := at.stream
		if s == nil {
			continue // its stream was evicted; the digest will not check out
		}
		if s.run < len(runs) && runs[s.run].first.stream == s.id && runs[s.run].first.seq+runs[s.run].count == at.seq {
			runs[s.run].count++
		} else {
			s.run = len(runs)
			runs = append(runs, run{slot: uint64(c.slotOn(l, s, packet)), first: place{s.id, at.seq}, count: 1})
		}
	}
	if summary.Digest == 0 {
		return nil
	}
	for _, r := range runs {
		at := c.bySlot[r.slot-1].edge(l)
		if r.first.seq == at.nextMark {
			summary.Marks = binary.AppendUvarint(summary.Marks, 2*r.slot)
		} else {
			summary.Marks = binary.AppendUvarint(binary.AppendUvarint(summary.Marks, 2*r.slot+1), r.first.seq)
		}
		summary.Marks = binary.AppendUvarint(summary.Marks, r.count)
		at.nextMark = r.first.seq + r.count
	}
	if l.spans.len() == maxSegments {
		l.spans.pop()
	}
	l.spans.push(sent)
	return summary
}

// summarizes reports whether a tx belongs in the link's summaries. One of no
// stream was named when it was admitted.
func (l *Link) summarizes(e *entry) bool {
	return len(e.labels) > 0 && !e.theirs.has(l) && l.accepts(e)
}

func (c *Core) receiveSummary(l *Link, summary *pb.Summary) error {
	marks, err := uvarints(summary.Marks)
	if err != nil {
		return fmt.Errorf("summary: %w", err)
	}
	var runs []run
	var total uint64
	for len(marks) > 0 {
		fields := 2 + int(marks[0]%2)
		if len(marks) < fields {
			return errors.New("summary: a run is cut short")
		}
		bound, err := l.binding(marks[0] / 2)
		if err != nil {
			return fmt.Errorf("summary: %w", err)
		}
		r := run{slot: marks[0] / 2, first: place{bound.stream, bound.nextMark}, count: marks[fields-1]}
		if fields == 3 {
			r.first.seq = marks[1]
		}
		if total += r.count; r.count == 0 || r.count > maxSummaryTxs || total > maxSummaryTxs {
			return fmt.Errorf("summary: an empty run, or more than %d txs", maxSummaryTxs)
		}
		bound.nextMark = r.first.seq + r.count
		runs, marks = append(runs, r), marks[fields:]
	}
	if l.segments.len() == maxSegments {
		c.stats.Drops.Backlog++
		c.pause(l, time.Second)
	}
	if !l.paused {
		summary.Marks = nil
		checkAt := onGrid(c.now + checkDelay + 2*c.cfg.slack())
		l.segments.push(segment{summary, runs, checkAt})
		c.wakeAt(checkAt)
	}
	return nil
}

func (c *Core) checkSegments(l *Link) {
	for l.segments.len() > 0 && c.due(l.segments.items()[0].checkAt) {
		expand := c.check(l, l.segments.pop())
		if expand == nil {
			continue
		}
		if len(l.control.Expands) == maxSegments {
			c.stats.Drops.Backlog++
			c.pause(l, time.Second)
			return
		}
		c.stats.Expands++
		l.control.Expands = append(l.control.Expands, expand)
		c.markReady(l)
	}
}

// check returns nil if we have dealt with every tx behind a summary.
func (c *Core) check(l *Link, seg segment) *pb.Expand {
	sums := make([]uint64, len(seg.runs))
	var unknown []uint64
	for i, r := range seg.runs {
		var known bool
		if sums[i], known = c.resolved.sum(r, l.hello.Salt); !known {
			unknown = append(unknown, r.slot)
			c.missed(r.first.stream)
		}
	}
	slices.Sort(unknown)
	unknown = slices.Compact(unknown)
	rest := seg.summary.Digest
	for i, r := range seg.runs {
		if _, found := slices.BinarySearch(unknown, r.slot); !found {
			rest -= sums[i]
		}
	}
	if rest == 0 {
		return nil
	}
	expand := &pb.Expand{Through: seg.summary.Through, Digest: rest}
	for _, slot := range unknown {
		expand.Slots = binary.AppendUvarint(expand.Slots, slot)
	}
	return expand
}

// expand lists the txs behind a summary: only the streams asked for if they
// account for the whole difference, and otherwise all.
func (c *Core) expand(l *Link, expand *pb.Expand) error {
	slots, err := uvarints(expand.Slots)
	if err != nil {
		return fmt.Errorf("expand: %w", err)
	}
	if !l.live {
		return nil
	}
	// Each summary is expanded once at most, which bounds this work.
	if l.spans.len() > 0 && expand.Through < l.spans.items()[0].through && expand.Through > l.cursor {
		c.overflow(l) // too old to remember
		return nil
	}
	for l.spans.len() > 0 && l.spans.items()[0].through < expand.Through {
		l.spans.pop()
	}
	if l.spans.len() == 0 || l.spans.items()[0].through != expand.Through {
		return nil
	}
	sent := l.spans.pop()
	slices.Sort(slots)
	var all, asked []*entry
	var digest uint64
	for _, e := range c.logAfter(sent.after) {
		if e.index > sent.through {
			break
		}
		if !l.summarizes(e) {
			continue
		}
		all = append(all, e)
		if s := e.firstLabel().stream; s != nil {
			if _, found := slices.BinarySearch(slots, uint64(s.slot+1)); found {
				asked = append(asked, e)
				digest += salted(l.salt, e.id.fingerprint())
			}
		}
	}
	if digest == expand.Digest {
		all = asked
	}
	for _, e := range all {
		c.enqueue(l, item{entry: e, label: e.firstLabel(), kind: listedID})
	}
	return nil
}
