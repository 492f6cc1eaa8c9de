package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/bloomhop/bloomhop/e2e/testnet"
)

// benchCase is one measurement on a running network.
type benchCase struct {
	name string
	run  func(context.Context, *testnet.Network) (values, error)
}

func steady(name string, load testnet.Load) benchCase {
	return benchCase{name, func(ctx context.Context, net *testnet.Network) (values, error) {
		f, err := net.Measure(ctx, load)
		return values{
			copies: f.Copies, messageBytes: f.MessageBytes, tcpBytes: f.TCPBytes, blockParts: f.BlockParts, votes: f.Votes,
			reached: 100 * f.Reached, p50: 1e3 * f.P50.Seconds(), p99: 1e3 * f.P99.Seconds(),
			cpuPerTx: 1e6 * f.CPUPerTx.Seconds(), cores: f.Cores,
		}, err
	}}
}

// idle counts both ways of a link, with the mempools still full. It may catch
// CometBFT's ping, which costs a link 4 KB a minute.
func idle(ctx context.Context, net *testnet.Network) (values, error) {
	if err := testnet.Sleep(ctx, time.Second); err != nil {
		return nil, err
	}
	const span = 8 * time.Second
	before := net.TCPBytes()
	err := testnet.Sleep(ctx, span)
	return values{bytesPerSecond: float64(net.TCPBytes()-before) / span.Seconds() / float64(len(net.Links))}, err
}

// keepsUp offers a load, reports whether the network kept up with it, and
// leaves the network quiet.
type keepsUp func(context.Context, *testnet.Network, testnet.Load) (bool, error)

// highestRate doubles or halves the load's rate until it has one rate that
// holds and one that does not, and then narrows them to within 10%.
func highestRate(name string, load testnet.Load, holds keepsUp) benchCase {
	return benchCase{name, func(ctx context.Context, net *testnet.Network) (values, error) {
		good, bad := 0.0, math.Inf(1)
		for step := load; bad > 1.1*good; {
			ok, err := holds(ctx, net, step)
			if err != nil {
				return nil, fmt.Errorf("at %.0f tx/s: %w", step.Rate, err)
			}
			fmt.Printf("  %.0f tx/s sustained: %t\n", step.Rate, ok)
			if ok {
				good = step.Rate
			} else {
				bad = step.Rate
			}
			switch {
			case bad < load.Rate/8:
				return nil, fmt.Errorf("not even %.0f tx/s is sustained", bad)
			case good == 0:
				step.Rate = bad / 2
			case math.IsInf(bad, 1):
				step.Rate = 2 * good
			default:
				step.Rate = math.Sqrt(good * bad)
			}
		}
		return values{txsPerSecond: good}, nil
	}}
}

// withinTries gives a network time to adapt to a rate.
func withinTries(tries int, holds keepsUp) keepsUp {
	return func(ctx context.Context, net *testnet.Network, load testnet.Load) (bool, error) {
		for range tries {
			if ok, err := holds(ctx, net, load); ok || err != nil {
				return ok, err
			}
		}
		return false, nil
	}
}

// committedInTime asks that, when the load ends, at most 3 s of it await a
// block, and that all of it commits.
func committedInTime(ctx context.Context, net *testnet.Network, load testnet.Load) (bool, error) {
	const allowed = 3 * time.Second
	began := time.Now()
	sent, err := net.Send(ctx, load)
	if err != nil {
		return false, err
	}
	late := max(0, time.Since(began)-load.Duration)
	backlog, err := net.Nodes[0].Uncommitted(ctx, sent)
	if err != nil {
		return false, err
	}
	lost := net.Settle(ctx)
	if lost != nil && !errors.Is(lost, testnet.ErrLost) {
		return false, lost
	}
	net.WriteOff()
	return lost == nil && float64(backlog)/load.Rate+late.Seconds() <= allowed.Seconds(), nil
}

// deliveredInTime asks for every tx in every mempool, 99% of them within 1 s.
func deliveredInTime(ctx context.Context, net *testnet.Network, load testnet.Load) (bool, error) {
	began := time.Now()
	sent, err := net.SendAndSettle(ctx, load)
	if err != nil {
		return false, err
	}
	late := time.Since(began) - load.Duration
	delivery, err := net.Delivery(ctx, sent, net.Nodes)
	fmt.Printf("  %.0f tx/s: p99 %s\n", load.Rate, delivery.P99.Round(time.Millisecond))
	// Duplicates may still be queued behind the caps.
	const window = 250 * time.Millisecond
	quiet := int64(window.Seconds() * float64(net.Manifest.Links.Upload) / 2)
	for before := -quiet; err == nil && net.TCPBytes()-before >= quiet; {
		before = net.TCPBytes()
		err = testnet.Sleep(ctx, window)
	}
	return delivery.P99 <= time.Second && late < 2*time.Second, err
}

// convergence finds the end of the last quarter second in which a new stream
// cost 1.1 copies or more.
func convergence(ctx context.Context, net *testnet.Network) (values, error) {
	stream := fromOneOrigin(load(10, 6, 250))
	var settled time.Duration
	_, err := net.SendDuring(ctx, stream, func(ctx context.Context) error {
		var before testnet.Counters
		for began := time.Now(); time.Since(began) < stream.Duration; {
			if err := testnet.Sleep(ctx, 250*time.Millisecond); err != nil {
				return err
			}
			now, err := net.Counters(ctx)
			if err != nil {
				return err
			}
			duplicates := now.Traffic.Duplicates - before.Traffic.Duplicates
			if bodies := now.Traffic.Bodies - before.Traffic.Bodies; duplicates > 0 && bodies >= 1.1*(bodies-duplicates) {
				settled = now.At.Sub(began)
			}
			before = now
		}
		return nil
	})
	return values{seconds: settled.Seconds()}, errors.Join(err, net.Settle(ctx))
}

// until polls often enough to time an event.
func until(ctx context.Context, happened func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for !happened() {
		if err := testnet.Sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

// nodeStart runs from the start of the process to its first RPC answer.
func nodeStart(ctx context.Context, net *testnet.Network) (values, error) {
	node := net.Nodes[0]
	if err := node.Stop(); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := node.Start(); err != nil {
		return nil, err
	}
	err := until(ctx, func() bool {
		_, err := node.Status(ctx)
		return err == nil
	})
	took := time.Since(began)
	return values{seconds: took.Seconds()}, errors.Join(err, net.WaitReady(ctx))
}

// firstSync runs from a link's opening until the empty node has all txs.
func firstSync(name string, txs int) benchCase {
	return benchCase{name, func(ctx context.Context, net *testnet.Network) (values, error) {
		// A restart empties both pools, and no tx moves before both are out of block sync.
		net.WriteOff()
		if err := errors.Join(net.Apply(ctx, testnet.Kill, 0, 1), net.Start(ctx), net.Apply(ctx, testnet.Disconnect, 1)); err != nil {
			return nil, err
		}
		fill := load(float64(txs), 1, 250)
		fill.Origins = []int{0}
		if _, err := net.Send(ctx, fill); err != nil {
			return nil, err
		}
		connections := net.Connections()
		if err := errors.Join(net.Apply(ctx, testnet.Heal), until(ctx, func() bool { return net.Connections() > connections })); err != nil {
			return nil, err
		}
		began := time.Now()
		if err := net.Settle(ctx); err != nil {
			return nil, err
		}
		journal, err := net.Nodes[1].Journal(ctx)
		if err != nil {
			return nil, err
		}
		return values{seconds: journal[len(journal)-1].At.Sub(began).Seconds()}, nil
	}}
}
