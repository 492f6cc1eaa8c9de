package host

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/bloomhop/bloomhop/internal/chat/core"
)

const (
	// turn is how long links or calls are served before timers run and frames go out.
	turn = 10 * time.Millisecond
	// Others' entries are forwarded at once and committed in batches: sync brings back what a crash loses.
	commitEvery = 250 * time.Millisecond
	commitAfter = 8192
	// In a node the loop works a tenth of the time, disk included, after a burst
	// that covers a catch-up. No pause is long enough to miss a heartbeat.
	nodeShare    = 10
	nodeBurst    = 2 * time.Second
	longestPause = core.AnswerWithin / 2
)

// timeShare paces a loop that shares its process with consensus.
type timeShare struct {
	// paidAt is when the work so far will have been rested for.
	paidAt time.Time
}

// pause returns how long to rest after a stretch of work.
func (s *timeShare) pause(began, ended time.Time) time.Duration {
	const credit = nodeShare * nodeBurst
	debt := max(s.paidAt.Sub(began), 0) + nodeShare*ended.Sub(began) - ended.Sub(began)
	debt = min(debt, credit+longestPause)
	s.paidAt = ended.Add(debt)
	return max(debt-credit, 0)
}

// call is work for the loop. done closes once its effects are durable.
type call struct {
	run  func()
	done chan struct{}
}

// onLoop runs a function where it may touch the core and the store.
func onLoop[T any](ctx context.Context, h *Host, run func() (T, error)) (T, error) {
	var result, none T
	var err error
	c := &call{run: func() { result, err = run() }, done: make(chan struct{})}
	for queue := h.calls; ; queue = nil {
		select {
		case queue <- c:
		case <-c.done:
			return result, err
		case <-h.stopped:
			return none, h.fault
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// post runs a function on the loop.
func (h *Host) post(ctx context.Context, run func()) {
	_, _ = onLoop(ctx, h, func() (struct{}, error) { run(); return struct{}{}, nil })
}

func (h *Host) loop(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	var share timeShare
	var commitBy time.Time
	for {
		var calls []*call
		select {
		case <-ctx.Done():
			return h.store.Commit()
		case c := <-h.calls:
			calls = append(calls, c)
		case <-h.links.signal:
		case <-timer.C:
		}
		began := time.Now()
		h.core.SetTime(began)
		h.serveLinks(began.Add(turn))
		calls = h.serveCalls(calls, time.Now().Add(turn))
		out := h.core.Drain()
		now := time.Now()

		if commitBy.IsZero() && h.store.Pending() > 0 {
			commitBy = now.Add(commitEvery)
		}
		if out.Durable {
			commitBy = now
		} else if h.store.Err() == nil {
			h.carryOut(ctx, out)
		}
		if !commitBy.IsZero() && !now.Before(commitBy) || h.store.Pending() >= commitAfter || h.store.Err() != nil {
			if err := h.store.Commit(); err != nil {
				return fmt.Errorf("writing its store: %w", err)
			}
			commitBy, h.core.Full = time.Time{}, h.store.Size() > maxStoreBytes
		}
		if out.Durable {
			h.carryOut(ctx, out)
		}
		for _, c := range calls {
			close(c.done)
		}

		if h.options.InNode {
			pause := share.pause(began, time.Now())
			if pause > 0 {
				_ = sleep(ctx, pause) // the select above sees an ended ctx
			}
		}
		if !commitBy.IsZero() && commitBy.Before(out.Wake) {
			out.Wake = commitBy
		}
		timer.Reset(time.Until(out.Wake))
	}
}

// serveCalls runs the calls that are waiting, so that they share one commit.
func (h *Host) serveCalls(calls []*call, deadline time.Time) []*call {
	for next := 0; ; next++ {
		if next == len(calls) {
			if len(h.calls) == 0 || time.Now().After(deadline) {
				return calls
			}
			calls = append(calls, <-h.calls)
		}
		calls[next].run()
	}
}

func (h *Host) carryOut(ctx context.Context, out core.Output) {
	for _, frame := range out.Frames {
		if l := h.links.get(frame.Link); l != nil {
			l.queue(frame.Data)
		}
	}
	for _, id := range out.Closes {
		if l := h.links.get(id); l != nil {
			l.Close()
		}
	}
	for _, dial := range out.Dials {
		h.tasks.Go(func() { h.dial(ctx, dial) })
	}
	h.publish(out.Events)
}

// ErrWillNotDial marks an address that a host's policy rules out.
var ErrWillNotDial = errors.New("will not dial")

func (h *Host) dial(ctx context.Context, dial core.Dial) {
	err := contain(func() error { return h.options.Dial(ctx, dial.Address) })
	if err == nil {
		return
	}
	h.options.Logger.Debug("Chat dial failed", "address", dial.Address, "err", err)
	if errors.Is(err, ErrWillNotDial) {
		h.warnings.set("dial", err.Error())
	}
	h.post(ctx, func() { h.core.DialFailed(dial.Key) })
}
