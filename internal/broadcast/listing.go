package broadcast

import (
	"time"

	pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"
)

// A link starts by listing: the receiver asks for the sender's mempool a page
// of ids at a time, and waves follow the last page. It is also the way back
// from any overflow, since the sender needs only a cursor for it.

const maxPage = 8192

// listing is the sender's side.
type listing struct {
	live   bool
	cursor uint64 // listed up to this index
	page   int    // ids asked for and not yet queued
	paging bool   // a page end is owed once the outbox is empty
}

// intake is the receiver's side.
type intake struct {
	paused   bool
	more     bool // the peer has another page
	heardAt  Time
	resumeAt Time
	relistAt Time // when to list again for txs that we dropped; 0 for never
}

// manageIntake pauses a link whose txs are of no use now, and otherwise keeps
// its listing going as far as there is room.
func (c *Core) manageIntake(l *Link) {
	if l.hello == nil {
		return
	}
	if c.syncing || l.height > c.height+maxLead {
		c.pause(l, 0)
		return
	}
	if l.height < c.horizon {
		// An idle peer tells its height only with its next txs.
		if l.heardAt == c.now {
			c.pause(l, 0)
		}
		if l.paused {
			return
		}
	}
	if l.relistAt != 0 && c.due(l.relistAt) {
		l.relistAt = 0
		c.pause(l, 0)
	}
	if l.paused && !c.due(l.resumeAt) {
		return
	}
	if limit := c.backlogLimit(); l.paused || l.more && l.backlog <= limit/2 {
		restart := l.paused || l.control.List != nil && l.control.List.Restart
		l.control.List = &pb.ListRequest{Restart: restart, Max: uint32(min(limit/4, maxPage))}
		l.paused, l.more = false, false
		c.markReady(l)
	}
}

// pause forgets what a peer has named, and stops it until we list again.
func (c *Core) pause(l *Link, wait time.Duration) {
	if l.paused {
		return
	}
	l.paused, l.resumeAt = true, c.now+wait
	l.control.Pause, l.control.List, l.control.Expands = true, nil, nil
	l.segments = fifo[segment]{}
	c.dropLanes(l)
	c.markReady(l)
	c.wakeAt(l.resumeAt)
}

// stopSending ends the waves on a link until its peer has listed again.
func (c *Core) stopSending(l *Link) {
	l.listing = listing{}
	l.outbox = fifo[item]{}
	c.markReady(l)
}

// overflow handles a link that cannot keep up. Its peer lists from the start,
// at its own pace.
func (c *Core) overflow(l *Link) {
	c.stats.Drops.Outbox += uint64(l.outbox.len())
	c.stopSending(l)
	l.paging = true
}

func (c *Core) receiveList(l *Link, list *pb.ListRequest) {
	if list.Restart {
		c.stopSending(l)
	}
	if !l.live {
		l.page = min(max(int(list.Max), 1), maxPage)
		c.markReady(l)
	}
}

// queuePage runs when a packet is built, so a peer gets pages no faster than
// it reads them.
func (c *Core) queuePage(l *Link) {
	if l.page == 0 || l.outbox.len() > 0 {
		return
	}
	rest := c.logAfter(l.cursor)
	if c.cfg.Without.Repair {
		rest = nil
	}
	for _, e := range rest[:min(l.page, len(rest))] {
		c.enqueue(l, item{entry: e, label: e.firstLabel(), kind: listedID})
		l.cursor = e.index
	}
	if len(rest) <= l.page {
		l.live = true
		l.summarized, l.spans = c.head, fifo[span]{}
	}
	l.page, l.paging = 0, true
}

func (l *Link) takePageEnd() pb.PageEnd {
	if !l.paging || l.outbox.len() > 0 {
		return pb.PageEnd_PAGE_END_UNSPECIFIED
	}
	l.paging = false
	if l.live {
		return pb.PageEnd_PAGE_END_LIVE
	}
	return pb.PageEnd_PAGE_END_MORE
}
