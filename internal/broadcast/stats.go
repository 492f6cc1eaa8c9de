package broadcast

import pb "github.com/bloomhop/bloomhop/proto/bloomhop/broadcast/v1"

// MaxCountedLevel is the level from which Stats.Levels counts all together.
const MaxCountedLevel = 16

// Stats counts what the core has done.
type Stats struct {
	Sent, Received Bytes
	// Bodies received, by route, and how many of them we had already.
	WaveTxs, RepairTxs, FloodedTxs, DuplicateTxs uint64
	// Txs admitted, and how many of them came from clients.
	AdmittedTxs, OriginatedTxs uint64
	RejectedTxs, RetriedTxs    uint64
	// Repairs counts the pulls that brought a missing tx.
	PulledTxs, Repairs, PullTimeouts, Expands uint64
	// FloodingBytes is what flooding would bring: each admitted tx from all links but one.
	FloodingBytes uint64
	// Levels counts the txs that waves brought first, by level.
	Levels [MaxCountedLevel + 1]uint64
	Drops  Drops
}

// Bytes splits packets' bytes by kind.
type Bytes struct{ Wave, Repair, Control uint64 }

// Total is the sum of all kinds.
func (b Bytes) Total() uint64 { return b.Wave + b.Repair + b.Control }

// Drops counts what was let go at a limit. Repair makes up for each.
type Drops struct {
	Outbox   uint64 // items queued for a slow link
	Buffer   uint64 // bodies that came while the mempool was behind
	Backlog  uint64 // links paused for naming too much
	Parked   uint64 // rejected txs
	Streams  uint64
	Children uint64 // sent elsewhere because the upload was full
}

func (b *Bytes) count(size int, packet *pb.Packet) {
	for _, wave := range packet.Waves {
		for _, body := range wave.Txs {
			b.Wave += uint64(len(body))
			size -= len(body)
		}
	}
	for _, body := range packet.Served {
		b.Repair += uint64(len(body))
		size -= len(body)
	}
	b.Control += uint64(size)
}

// Stats returns the counts so far.
func (c *Core) Stats() Stats { return c.stats }

// Usage is the size of the core's state.
type Usage struct {
	Streams int
	// Txs is those in the mempool or on their way; Backlog, the places in lanes.
	Txs, Backlog int
	// Remembered is the entries in the tables of past txs.
	Remembered int
	// Outbox is the items that wait to be sent.
	Outbox                     int
	BufferedBytes, ParkedBytes int
}

// Usage returns the size of the core's state now.
func (c *Core) Usage() Usage {
	usage := Usage{
		Streams:       len(c.streams),
		Txs:           len(c.entries),
		Remembered:    c.left.len() + c.refused.len() + c.flooded.len() + c.resolved.len(),
		BufferedBytes: c.bufferedBytes,
		ParkedBytes:   c.parkedBytes,
	}
	for _, l := range c.links {
		usage.Backlog += l.backlog
		usage.Outbox += l.outbox.len()
	}
	return usage
}
