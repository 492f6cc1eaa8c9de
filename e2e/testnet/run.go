package testnet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/app/accounts/ledger"
)

// haltedLoad is the longest load of the step that runs with blocks stopped.
const haltedLoad = 2 * time.Second

// Result is the outcome of Run.
type Result struct {
	// Figures cover the steady load. Their Reached is taken with blocks stopped.
	Figures
	// UnderFaults covers the nodes that stayed up through the faults.
	UnderFaults Delivery
}

// Run plays the manifest on a started network: the warm-up, the faults under
// load, a measured steady load, and a load with blocks stopped. It fails unless
// every tx ends in every mempool or, once, in a block, with no link dropped
// but by a fault. The result holds whatever was measured before a failure.
func (net *Network) Run(ctx context.Context) (Result, error) {
	var result Result
	m := net.Manifest
	load := m.Load
	if len(load.Origins) == 0 {
		for _, node := range net.steadyNodes() {
			load.Origins = append(load.Origins, node.Index)
		}
	}
	net.report("warming up for %s at %g tx/s", load.Warmup, load.Rate)
	if _, err := net.SendAndSettle(ctx, load.For(load.Warmup)); err != nil {
		return result, err
	}
	var err error
	if len(m.Faults) > 0 {
		if result.UnderFaults, err = net.runFaults(ctx, load); err != nil {
			return result, err
		}
	}
	connections := net.Connections()
	net.report("measuring for %s", load.Duration)
	if result.Figures, err = net.Measure(ctx, load); err != nil {
		return result, err
	}
	if m.Blocks {
		net.report("stopping blocks, to see every tx in every mempool")
		if result.Reached, err = net.runHalted(ctx, load.For(min(haltedLoad, load.Duration))); err != nil {
			return result, err
		}
	}
	if dropped := net.Connections() - connections; dropped > 0 {
		return result, fmt.Errorf("%d links dropped without a fault", dropped)
	}
	return result, net.CheckBlocks(ctx)
}

// For returns the load with another duration.
func (l Load) For(duration time.Duration) Load {
	l.Duration = duration
	return l
}

// SendAndSettle is Send and then Settle.
func (net *Network) SendAndSettle(ctx context.Context, load Load) (Sent, error) {
	sent, err := net.Send(ctx, load)
	if err == nil {
		err = net.Settle(ctx)
	}
	return sent, err
}

// SendDuring is Send, with act running beside it.
func (net *Network) SendDuring(ctx context.Context, load Load, act func(context.Context) error) (Sent, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return act(ctx) })
	var sent Sent
	group.Go(func() (err error) {
		sent, err = net.Send(ctx, load)
		return err
	})
	err := group.Wait()
	return sent, err
}

// steadyNodes are those that run from start to end, though they may pause.
func (net *Network) steadyNodes() []*Node {
	return slices.DeleteFunc(net.Running(), func(node *Node) bool {
		return slices.ContainsFunc(net.Manifest.Faults, func(f Fault) bool {
			return f.Action.emptiesNode() && slices.Contains(f.Nodes, node.Index)
		})
	})
}

func (net *Network) runFaults(ctx context.Context, load Load) (Delivery, error) {
	last := slices.MaxFunc(net.Manifest.Faults, byTime)
	sent, err := net.SendDuring(ctx, load.For(last.At+load.Recovery), net.playFaults)
	if err != nil {
		return Delivery{}, err
	}
	net.report("waiting for every running node to have every tx")
	if err := net.WaitReady(ctx); err != nil {
		return Delivery{}, err
	}
	if err := net.Settle(ctx); err != nil {
		return Delivery{}, err
	}
	return net.Delivery(ctx, sent, net.steadyNodes())
}

// runHalted returns the share of txs that reached every mempool with no block
// to carry them.
func (net *Network) runHalted(ctx context.Context, load Load) (float64, error) {
	if err := net.Halt(ctx, ledger.Faults{RejectProposals: true}); err != nil {
		return 0, err
	}
	sent, lost := net.SendAndSettle(ctx, load)
	delivery, err := net.Delivery(ctx, sent, net.Running())
	if err := errors.Join(lost, err); err != nil {
		return delivery.Reached, err
	}
	if err := net.Halt(ctx, ledger.Faults{}); err != nil {
		return delivery.Reached, err
	}
	return delivery.Reached, net.Settle(ctx)
}

func (net *Network) report(format string, args ...any) {
	if net.Progress != nil {
		net.Progress(fmt.Sprintf(format, args...))
	}
}

// Check names each limit that the result passes.
func (e Expect) Check(r Result) error {
	var errs []error
	if e.Copies > 0 && r.Copies > e.Copies {
		errs = append(errs, fmt.Errorf("%.3f copies a node, expected at most %g", r.Copies, e.Copies))
	}
	if e.MessageBytes > 0 && r.MessageBytes > e.MessageBytes {
		errs = append(errs, fmt.Errorf("message bytes of %.3f× the txs' size, expected at most %g×", r.MessageBytes, e.MessageBytes))
	}
	if e.FaultP99 > 0 && r.UnderFaults.P99 > e.FaultP99 {
		errs = append(errs, fmt.Errorf("p99 of %s under faults, expected at most %s", r.UnderFaults.P99, e.FaultP99))
	}
	return errors.Join(errs...)
}
