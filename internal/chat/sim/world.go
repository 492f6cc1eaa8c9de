// Package sim runs the chat's shipped core and encoding on a simulated network,
// clock and disk. It models delay, bandwidth, dialing, lost frames, crashes that
// lose uncommitted writes, pauses, partitions and wrong clocks; not CPU time.
//
// The same seed gives the same trace, if the caller also seeds crypto/rand with
// testing/cryptotest.
package sim

import (
	"cmp"
	"container/heap"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/roster"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const (
	// bandwidth is CometBFT's default send rate, in bytes a second.
	bandwidth = 5_120_000
	// commitEvery is how long the host may leave others' entries uncommitted.
	commitEvery = 250 * time.Millisecond
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// World is a network of hosts.
type World struct {
	Now    time.Duration
	Random *rand.Rand
	Hosts  []*Host
	// MaxDelay is the longest one-way delay. Each pair of hosts has its own, from a tenth of it up.
	MaxDelay time.Duration
	// Loss is the chance that a full queue drops a group's frame.
	Loss float64
	// Tamper, if set, may change a frame, or drop it by returning nil.
	Tamper func(from, to *Host, frame []byte) []byte
	// Retention, if set, replaces the core's.
	Retention uint64
	// Rejections are the errors that frames were received with.
	Rejections []error
	// Trace sums up every frame and its time.
	Trace uint32
	// Bytes counts all frames.
	Bytes int

	seed      uint64
	queue     eventQueue
	scheduled uint64
	lastLink  uint64
	byAddress map[string]*Host
	// verified spares each host a check that another has made, and changes no result.
	verified map[signed]bool
}

type signed struct {
	key       identity.Key
	digest    roster.Hash
	signature [64]byte
}

// NewWorld returns an empty world.
func NewWorld(seed uint64) *World {
	return &World{
		seed: seed, Random: rand.New(rand.NewPCG(seed, 1)), MaxDelay: 50 * time.Millisecond,
		byAddress: map[string]*Host{}, verified: map[signed]bool{},
	}
}

func (w *World) verify(key identity.Key, digest roster.Hash, signature []byte) bool {
	if len(signature) != len(signed{}.signature) {
		return false
	}
	claim := signed{key, digest, [64]byte(signature)}
	valid, known := w.verified[claim]
	if !known {
		valid = identity.Verify(key, digest, signature)
		w.verified[claim] = valid
	}
	return valid
}

func (w *World) delay(a, b *Host) time.Duration {
	pair := rand.NewPCG(w.seed, uint64(min(a.Index, b.Index))<<32|uint64(max(a.Index, b.Index)))
	return w.MaxDelay/10 + time.Duration(pair.Uint64()%uint64(w.MaxDelay*9/10))
}

func (w *World) trace(frame []byte) {
	w.Trace = crc32.Update(w.Trace^uint32(w.Now), crc32.IEEETable, frame)
	w.Bytes += len(frame)
}

type event struct {
	at    time.Duration
	order uint64
	run   func()
}

type eventQueue []*event

func (q eventQueue) Len() int { return len(q) }
func (q eventQueue) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].order < q[j].order
}
func (q eventQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *eventQueue) Push(e any)   { *q = append(*q, e.(*event)) }
func (q *eventQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// After runs a function later.
func (w *World) After(delay time.Duration, run func()) {
	w.scheduled++
	heap.Push(&w.queue, &event{at: w.Now + max(delay, 0), order: w.scheduled, run: run})
}

// Run lets time pass.
func (w *World) Run(duration time.Duration) {
	end := w.Now + duration
	for len(w.queue) > 0 && w.queue[0].at <= end {
		next := heap.Pop(&w.queue).(*event)
		w.Now = next.at
		next.run()
	}
	w.Now = end
}

// RunUntil lets time pass in steps until done, and reports whether that came within the limit.
func (w *World) RunUntil(limit, step time.Duration, done func() bool) bool {
	for end := w.Now + limit; !done(); w.Run(step) {
		if w.Now >= end {
			return false
		}
	}
	return true
}

// Freeze returns a fork whose disks share their equal entries, to be kept and forked again.
func (w *World) Freeze() *World {
	frozen, shared := w.Fork(w.seed), map[string]*pb.StoredEntry{}
	for _, h := range frozen.Hosts {
		for key, entries := range h.Disk.logs {
			entries = slices.Clone(entries)
			for i, stored := range entries {
				signature := string(stored.Entry.Signature)
				entries[i] = cmp.Or(shared[signature], stored)
				shared[signature] = entries[i]
			}
			h.Disk.logs[key] = entries
		}
	}
	return frozen
}

// Fork returns a world with the same hosts, wires and disks, all stopped, and its own seed.
func (w *World) Fork(seed uint64) *World {
	fork := NewWorld(seed)
	fork.Now, fork.MaxDelay, fork.Retention = w.Now, w.MaxDelay, w.Retention
	for _, h := range w.Hosts {
		fork.add(h.Kind, h.Identity, h.Disk.Clone())
	}
	for _, h := range w.Hosts {
		for _, other := range h.wires {
			fork.Hosts[h.Index].wires = append(fork.Hosts[h.Index].wires, fork.Hosts[other.Index])
		}
	}
	return fork
}
