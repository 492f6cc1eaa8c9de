package broadcast

import "time"

// Time is a reading of the host's monotonic clock.
type Time = time.Duration

// Never is the deadline of a core with nothing to wait for.
const Never = Time(1<<63 - 1)

// Config is what the core must know of its node.
type Config struct {
	Rule Rule
	// MaxTxBytes is the largest tx that the mempool admits.
	MaxTxBytes int
	// Flush is the transport's flush interval.
	Flush time.Duration
	// Reap is the longest that the mempool takes to report a tx that it admitted.
	Reap time.Duration
	// Strict says that the mempool gives each tx one try, so none may come early.
	Strict bool
	// ListenOnly says that the node passes on nothing.
	ListenOnly bool
	// Height is the last committed height.
	Height int64
	// Memory is how many txs that have left the mempool are remembered at
	// least; 0 means DefaultMemory.
	Memory int
	// Without turns parts off, to measure what each earns.
	Without Parts
}

// slack is how much a hop's delay varies for reasons other than the link.
func (cfg Config) slack() Time { return cfg.Flush + cfg.Reap }

// Parts is a set of the protocol's parts.
type Parts struct{ Filter, Position, Feedback, Repair bool }

// DefaultMemory is the default of Config.Memory.
const DefaultMemory = 1 << 16

// Limits on what a node keeps. wire.go has those on a single packet.
const (
	// MaxStreams is far above the number of nodes that take txs from clients.
	MaxStreams = 2048
	// maxLabels bounds the streams in which one tx is followed.
	maxLabels = 4

	// MaxBuffered bounds txs that wait for the mempool; linkBuffered is one
	// link's share, and linkReserve what it may hold whatever others do.
	MaxBuffered  = 16 << 20
	linkBuffered = 8 << 20
	linkReserve  = 128 << 10
	// MaxParked bounds rejected txs that are kept for another try.
	MaxParked = 16 << 20
	// entryCost is charged on top of each body, so that tiny txs count.
	entryCost = 256

	// totalBacklog is shared among the links as room for txs that a peer has
	// named and we lack; each has at least minBacklog.
	totalBacklog = 1 << 17
	minBacklog   = 1 << 12
	// maxOutbox bounds what waits to be sent on a link. Past it the link falls
	// back to listing, which needs no queue.
	maxOutbox = 1 << 15

	// These bound the unanswered pulls on a link, in bytes and in txs.
	minWindow = 64 << 10
	maxWindow = 2 << 20
	maxPulls  = 4096
	// maxSegments bounds a link's summaries that await a check or an Expand.
	maxSegments = 32

	// largeTx is the size from which a body is sent only where it is expected.
	largeTx = 32 << 10
	// maxLead is how many blocks a peer may be ahead before its txs are of no use.
	maxLead = 2
)
