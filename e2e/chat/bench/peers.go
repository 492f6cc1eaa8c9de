package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/bloomhop/bloomhop/e2e/chat"
)

const (
	settleTime = 5 * time.Second
	idleTime   = 8 * time.Second
	// quiet is how long a missing message is waited for once nothing else comes.
	quiet  = 3 * time.Second
	missed = 1000
	// In bloomhop's tree both are leaders, with a third of the group below each.
	crashVictim, silentVictim = 1, 2
)

// figure is one row of the table, in one run.
type figure struct {
	Row   string  `json:"row"`
	Value float64 `json:"value"`
}

// results is the content of the -keep file.
type results struct {
	Version int                   `json:"version"`
	Runs    map[string][][]figure `json:"runs"` // by system
}

func comparePeers(ctx context.Context, o options) error {
	all := results{Version: 1, Runs: map[string][][]figure{}}
	if kept, err := os.ReadFile(o.keep); err == nil {
		if err := json.Unmarshal(kept, &all); err != nil {
			return fmt.Errorf("%s: %w", o.keep, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for run := range o.runs {
		for _, name := range o.systems {
			progress("run %d of %d: %s, %d members", run+1, o.runs, name, o.members)
			figures, err := measure(ctx, name, o)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			all.Runs[name] = append(all.Runs[name], figures)
		}
	}
	printComparison(o.systems, all)
	if o.keep == "" {
		return nil
	}
	encoded, err := json.Marshal(all)
	if err != nil {
		return err
	}
	return os.WriteFile(o.keep, encoded, 0o600)
}

// trial is one run of one system.
type trial struct {
	system
	chat.Recorder
	ctx     context.Context
	members int
	idle    float64 // bytes a second, of the whole group
	figures []figure
}

func measure(ctx context.Context, name string, o options) (_ []figure, err error) {
	t := &trial{ctx: ctx, members: o.members}
	if t.system, err = startSystem(ctx, name, o, &t.Recorder); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, t.close()) }()
	for _, step := range []func() error{
		t.warmUp, t.measureIdle,
		func() error { return t.steady(1, 8) },
		func() error { return t.steady(10, 50) },
		func() error { return t.steady(100, 400) },
		t.crash, t.catchUp, t.silence,
	} {
		if err := errors.Join(step(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return t.figures, nil
}

func (t *trial) note(row string, value float64) { t.figures = append(t.figures, figure{row, value}) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// percentDelivered rounds down, so that 100 means every message.
func percentDelivered(d chat.Delivery) float64 {
	return float64(1000*len(d.Latencies)/(len(d.Latencies)+d.Missing)) / 10
}

// warmUp has everyone speak once, so that no figure holds a first message's set-up.
func (t *trial) warmUp() error {
	time.Sleep(settleTime / 2)
	err := t.Talk(t.ctx, chat.AllBut(t.members), t.members, 20*time.Millisecond, t.send)
	time.Sleep(settleTime)
	return err
}

// traffic returns the IP bytes that pass while do runs, and how long it took.
func traffic(do func() error) (bytes, seconds float64, err error) {
	before, beforeErr := ipBytes()
	start := time.Now()
	err = do()
	after, afterErr := ipBytes()
	return float64(after - before), time.Since(start).Seconds(), errors.Join(beforeErr, err, afterErr)
}

func (t *trial) measureIdle() error {
	bytes, seconds, err := traffic(func() error {
		time.Sleep(idleTime)
		return nil
	})
	t.idle = bytes / seconds
	t.note("idle: bytes a second a member", t.idle/float64(t.members))
	return err
}

func (t *trial) steady(rate, count int) error {
	everyone, first := chat.AllBut(t.members), t.Sent()
	before, err := t.copies()
	if err != nil {
		return err
	}
	var delivery chat.Delivery
	bytes, seconds, err := traffic(func() error {
		err := t.Talk(t.ctx, everyone, count, time.Second/time.Duration(rate), t.send)
		delivery = t.Settle(t.ctx, first, everyone, quiet)
		time.Sleep(1500 * time.Millisecond) // for duplicates that are still under way
		return err
	})
	if err != nil {
		return err
	}
	after, err := t.copies()
	// By what arrived, so that no system gains from losing messages.
	delivered := float64(max(1, len(delivery.Latencies)))
	at := fmt.Sprintf("%d/s: ", rate)
	t.note(at+"delivered, %", percentDelivered(delivery))
	t.note(at+"copies a message", float64(after-before)/delivered)
	t.note(at+"bytes a message, idle traffic taken off", (bytes-t.idle*seconds)/delivered)
	t.note(at+"bytes a message, all traffic", bytes/delivered)
	t.note(at+"median latency, ms", milliseconds(delivery.Quantile(0.5)))
	t.note(at+"p99 latency, ms", milliseconds(delivery.Quantile(0.99)))
	return err
}

func (t *trial) crash() error {
	t.kill(crashVictim)
	return t.gap("kill -9", crashVictim, 2*time.Second)
}

func (t *trial) silence() error {
	time.Sleep(settleTime / 2)
	if err := t.freeze(silentVictim); err != nil {
		return err
	}
	return t.gap("silence", silentVictim, 5*time.Second)
}

// gap has the survivors talk from the moment of the fault.
func (t *trial) gap(fault string, victim int, length time.Duration) error {
	const interval = 100 * time.Millisecond
	survivors, first := chat.AllBut(t.members, victim), t.Sent()
	err := t.Talk(t.ctx, survivors, int(length/interval), interval, t.send)
	delivery := t.Settle(t.ctx, first, survivors, quiet)
	t.note("after "+fault+": longest wait, ms", milliseconds(delivery.Quantile(1)))
	t.note("after "+fault+": delivered, %", percentDelivered(delivery))
	return err
}

func (t *trial) catchUp() error {
	survivors, first := chat.AllBut(t.members, crashVictim), t.Sent()
	if err := t.Talk(t.ctx, survivors, missed, 5*time.Millisecond, t.send); err != nil {
		return err
	}
	t.Settle(t.ctx, first, survivors, quiet)
	start := time.Now()
	if err := t.restart(crashVictim); err != nil {
		return err
	}
	delivery := t.Settle(t.ctx, first, []int{crashVictim}, quiet)
	t.note(fmt.Sprintf("catch-up: of %d missed, %% received", missed), percentDelivered(delivery))
	if delivery.Missing == 0 {
		t.note("catch-up: from process start to the last, ms", milliseconds(delivery.Last.Sub(start)))
	}
	return nil
}

// printComparison gives each figure's median over the runs, and its range.
func printComparison(systems []string, all results) {
	var rows []string
	values := map[[2]string][]float64{}
	for _, name := range systems {
		for _, f := range slices.Concat(all.Runs[name]...) {
			if !slices.Contains(rows, f.Row) {
				rows = append(rows, f.Row)
			}
			values[[2]string{f.Row, name}] = append(values[[2]string{f.Row, name}], f.Value)
		}
	}
	printHeading(append([]string{""}, systems...)...)
	for _, row := range rows {
		cells := []string{row}
		for _, name := range systems {
			cells = append(cells, spread(values[[2]string{row, name}]))
		}
		printRow(cells...)
	}
}

func spread(values []float64) string {
	if len(values) == 0 {
		return "never"
	}
	slices.Sort(values)
	low, high := number(values[0]), number(values[len(values)-1])
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s–%s)", number((values[(len(values)-1)/2]+values[len(values)/2])/2), low, high)
}

func number(value float64) string {
	switch {
	case value < 10:
		return fmt.Sprintf("%.2f", value)
	case value < 100:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}
