package chat

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// Recorder times numbered messages from just before they are sent until each
// member shows them, all by this process's clock.
type Recorder struct {
	mu     sync.Mutex
	probes []probe
}

type probe struct {
	author int
	sent   time.Time
	shown  map[int]time.Time // by member
}

// Next returns the text of a message that author is about to send.
func (r *Recorder) Next(author int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.probes = append(r.probes, probe{author, time.Now(), map[int]time.Time{}})
	return Text(len(r.probes) - 1)
}

// Sent returns the number of the next message.
func (r *Recorder) Sent() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.probes)
}

// Shown notes that a member showed a text. Only the first time counts.
func (r *Recorder) Shown(member int, text string) {
	now := time.Now()
	number, _, _ := strings.Cut(text, " ")
	n, err := strconv.Atoi(number)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && n < len(r.probes) && r.probes[n].shown[member].IsZero() {
		r.probes[n].shown[member] = now
	}
}

// Follow notes all that a host shows, under the given number, until ctx ends or
// the host stops. It starts with the messages that the host already holds.
func (r *Recorder) Follow(ctx context.Context, number int, member *Member) error {
	events, err := member.Watch(ctx)
	if err != nil {
		return err
	}
	readAll := func() error {
		messages, err := member.Transcript(ctx)
		for _, message := range messages {
			r.Shown(number, message.Text)
		}
		return err
	}
	go func() {
		for event := range events {
			if event.Message != nil {
				r.Shown(number, event.Message.Text)
			} else if event.Kind == chatapi.EventHistory {
				_ = readAll() // a failure shows as messages that never came
			}
		}
	}()
	return readAll()
}

// Delivery is how some messages reached some members, their authors aside.
type Delivery struct {
	// Latencies are sorted, and have one entry for each message that a member showed.
	Latencies []time.Duration
	Missing   int
	// Last is when the last of them was shown.
	Last time.Time
}

// Delivery covers the messages from the one numbered first.
func (r *Recorder) Delivery(first int, members []int) Delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	var d Delivery
	for _, p := range r.probes[first:] {
		for _, member := range members {
			switch at := p.shown[member]; {
			case member == p.author:
			case at.IsZero():
				d.Missing++
			default:
				d.Latencies = append(d.Latencies, at.Sub(p.sent))
				if at.After(d.Last) {
					d.Last = at
				}
			}
		}
	}
	slices.Sort(d.Latencies)
	return d
}

// Settle waits until nothing is missing, or nothing more has come for quiet.
func (r *Recorder) Settle(ctx context.Context, first int, members []int, quiet time.Duration) Delivery {
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		d := r.Delivery(first, members)
		if d.Missing == 0 || ctx.Err() != nil || time.Since(start) > quiet && time.Since(d.Last) > quiet {
			return d
		}
	}
}

// Quantile returns the latency below which that share lies; 1 gives the worst.
func (d Delivery) Quantile(share float64) time.Duration {
	if len(d.Latencies) == 0 {
		return 0
	}
	return d.Latencies[int(share*float64(len(d.Latencies)-1))]
}

// Talk has the authors take turns to send count messages, one each interval.
// A slow send does not hold up the next.
func (r *Recorder) Talk(ctx context.Context, authors []int, count int, interval time.Duration, send func(author int, text string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for i := 0; i < count && ctx.Err() == nil; i++ {
		time.Sleep(time.Until(start.Add(time.Duration(i) * interval)))
		// A stride that is prime spreads a short run over the whole tree.
		author := authors[i*37%len(authors)]
		group.Go(func() error { return send(author, r.Next(author)) })
	}
	return group.Wait()
}

// AllBut returns the numbers below n, without some.
func AllBut(n int, without ...int) []int {
	var numbers []int
	for i := range n {
		if !slices.Contains(without, i) {
			numbers = append(numbers, i)
		}
	}
	return numbers
}
