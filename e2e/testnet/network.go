// Package testnet runs networks of real node processes over loopback TCP.
//
// Describe one in a [Manifest], lay it out with [New], adjust its [Node]s if
// need be, and call [Network.Start] and, in the end, [Network.Close].
// [Network.Run] then plays the manifest's load and faults and measures them.
// [Proxy] and [Process] serve for programs that are not nodes.
package testnet

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cometbft/cometbft/crypto/ed25519"
	"github.com/cometbft/cometbft/types"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/bloomhop/bloomhop/app/accounts"
)

// ChainID is the chain id of every testnet.
const ChainID = "bloomhop-testnet"

const (
	pollInterval = 100 * time.Millisecond
	waitTimeout  = 3 * time.Minute
	votingPower  = 10
)

// Network is a set of nodes and links in a temporary folder.
type Network struct {
	Manifest Manifest
	Dir      string
	Nodes    []*Node
	Links    []*Link
	// Progress, if set, is told of each step of Run.
	Progress func(step string)
	// Patience is how long a load or a delivery may make no headway.
	Patience time.Duration
	// CounterLag is how long a node may take to send a message and count it.
	CounterLag time.Duration

	cleanups      []func()
	crashReported atomic.Bool

	mu     sync.Mutex
	halted bool
	loads  int
	sent   []account
}

// New writes the nodes' homes and opens their links. It starts no node.
func New(m Manifest, binary string) (*Network, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "bloomhop-")
	if err != nil {
		return nil, err
	}
	net := &Network{Manifest: m, Dir: dir, Patience: 45 * time.Second, CounterLag: 200 * time.Millisecond, halted: !m.Blocks}
	if err := net.layOut(binary); err != nil {
		return nil, errors.Join(err, net.Close())
	}
	return net, nil
}

func (net *Network) layOut(binary string) error {
	m := net.Manifest
	for i := range m.Nodes {
		node, err := newNode(i, net.Dir, i < m.Validators)
		if err != nil {
			return err
		}
		node.Binary, node.env = binary, nodeEnvironment(m.Nodes)
		net.Nodes = append(net.Nodes, node)
		net.cleanups = append(net.cleanups, node.stopApp, node.ports.Release)
	}
	rng := rand.New(rand.NewPCG(m.Seed, 0))
	if err := net.openLinks(rng); err != nil {
		return err
	}
	for _, i := range rng.Perm(m.Nodes)[:int(math.Round(m.StockShare*float64(m.Nodes)))] {
		net.Nodes[i].Stock = true
	}
	genesis := net.genesis()
	for _, node := range net.Nodes {
		if err := errors.Join(
			genesis.SaveAs(node.path("config/genesis.json")),
			node.Configure(net.baseConfig(node)),
			node.Configure(m.Config),
			net.applyOverrides(node),
			node.writeConfig(),
		); err != nil {
			return err
		}
	}
	return nil
}

// nodeEnvironment drops the variables that would point CometBFT at another
// home, and keeps many nodes from each spinning on every core.
func nodeEnvironment(nodes int) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "CMT") || strings.HasPrefix(variable, "TMHOME=")
	})
	return append([]string{fmt.Sprintf("GOMAXPROCS=%d", max(1, 4*runtime.NumCPU()/nodes))}, env...)
}

func (net *Network) openLinks(rng *rand.Rand) error {
	m := net.Manifest
	uplinks := make([]*rate.Limiter, m.Nodes)
	for i := range uplinks {
		if m.Links.Upload > 0 {
			uplinks[i] = rate.NewLimiter(rate.Limit(m.Links.Upload), max(cappedReadSize, m.Links.Upload/50))
		}
	}
	for _, e := range m.edges(rng) {
		link := &Link{From: net.Nodes[e[0]], To: net.Nodes[e[1]]}
		if m.Topology == Sentries && e[0] < m.Validators {
			link.From.Sentries = append(link.From.Sentries, link.To)
		} else if e[1] >= m.Validators && (e[0]+e[1])%2 == 1 || net.isLate(e[1]) {
			// Most nodes get both inbound and outbound peers; a joiner dials.
			link.From, link.To = link.To, link.From
		}
		delay := m.Links.MinDelay + time.Duration(rng.Float64()*float64(m.Links.MaxDelay-m.Links.MinDelay))
		if !m.Links.Direct {
			shape := Shape{delay, m.Links.Jitter, [2]*rate.Limiter{uplinks[link.From.Index], uplinks[link.To.Index]}}
			var err error
			if link.Proxy, err = NewProxy(link.To.P2PAddr, shape); err != nil {
				return err
			}
			net.cleanups = append(net.cleanups, link.Close)
		}
		net.Links = append(net.Links, link)
	}
	return nil
}

func (net *Network) isLate(index int) bool {
	return slices.ContainsFunc(net.Manifest.Overrides, func(o Override) bool {
		return o.Late && slices.Contains(o.Nodes, index)
	})
}

func (net *Network) genesis() *types.GenesisDoc {
	doc := &types.GenesisDoc{ChainID: ChainID, GenesisTime: time.Now().UTC(), InitialHeight: 1}
	for _, node := range net.Nodes[:net.Manifest.Validators] {
		doc.Validators = append(doc.Validators, types.GenesisValidator{Name: node.Name, PubKey: node.ValidatorKey, Power: votingPower})
	}
	if !net.Manifest.Blocks {
		doc.Validators = append(doc.Validators, types.GenesisValidator{
			Name: "absent", PubKey: ed25519.GenPrivKey().PubKey(), Power: votingPower * int64(net.Manifest.Validators),
		})
	}
	return doc
}

// baseConfig holds only what differs from CometBFT's defaults.
func (net *Network) baseConfig(node *Node) string {
	var dialed, private, unconditional []string
	for _, link := range net.Links {
		if link.From == node {
			addr := link.To.P2PAddr
			if link.Proxy != nil {
				addr = link.Addr()
			}
			dialed = append(dialed, fmt.Sprintf("%s@%s", link.To.ID, addr))
		}
		if link.To == node && slices.Contains(link.From.Sentries, node) {
			private = append(private, string(link.From.ID))
		}
	}
	for _, sentry := range node.Sentries {
		unconditional = append(unconditional, string(sentry.ID))
	}
	return fmt.Sprintf(`moniker = %q
proxy_app = %q
log_level = "error"
tx_index.indexer = "null"
[rpc]
laddr = "tcp://%s"
pprof_laddr = %q
max_request_batch_size = %d
max_body_bytes = %d
[p2p]
laddr = "tcp://%s"
persistent_peers = %q
private_peer_ids = %q
unconditional_peer_ids = %q
max_num_inbound_peers = %d
pex = false
allow_duplicate_ip = true
addr_book_strict = false
[instrumentation]
prometheus = true
prometheus_listen_addr = %q
`, node.Name, accounts.Name, node.RPCAddr, node.PprofAddr, maxBatchTxs, 2*(maxBatchBytes+maxTxSize), node.P2PAddr,
		strings.Join(dialed, ","), strings.Join(private, ","), strings.Join(append(unconditional, private...), ","),
		maxNodes, node.MetricsAddr)
}

func (net *Network) applyOverrides(node *Node) error {
	for _, o := range net.Manifest.Overrides {
		if !slices.Contains(o.Nodes, node.Index) {
			continue
		}
		node.Stock, node.Late = node.Stock || o.Stock, node.Late || o.Late
		node.App.MinFee = max(node.App.MinFee, o.MinFee)
		if err := node.Configure(o.Config); err != nil {
			return err
		}
		if o.ExternalApp {
			node.externalApp = true
			if err := node.Configure(fmt.Sprintf(`proxy_app = "tcp://%s"`, node.AppAddr)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Start starts the nodes that are not late, and waits until they are ready.
func (net *Network) Start(ctx context.Context) error {
	for _, node := range net.Nodes {
		if !node.Late {
			if err := node.Start(); err != nil {
				return err
			}
		}
	}
	return net.WaitReady(ctx)
}

// WaitReady waits until every running node has caught up and has all its links,
// and, on a chain that makes blocks, holds one.
func (net *Network) WaitReady(ctx context.Context) error {
	return net.WaitEach(ctx, net.Running(), func(node *Node) error {
		status, err := node.Status(ctx)
		if err != nil {
			return err
		}
		if status.CatchingUp || net.Manifest.Blocks && status.Height == 0 {
			return fmt.Errorf("still catching up, at height %d", status.Height)
		}
		want := 0
		for _, link := range net.Links {
			if (link.From == node || link.To == node) && link.usable() {
				want++
			}
		}
		peers, err := node.Peers(ctx)
		if err == nil && peers < want {
			err = fmt.Errorf("has %d of %d peers", peers, want)
		}
		return err
	})
}

// WaitHeight waits until every running node has a block at height.
func (net *Network) WaitHeight(ctx context.Context, height int64) error {
	return net.WaitEach(ctx, net.Running(), func(node *Node) error {
		status, err := node.Status(ctx)
		if err == nil && status.Height < height {
			err = fmt.Errorf("at height %d of %d", status.Height, height)
		}
		return err
	})
}

// WaitEach polls each node in turn until check passes. It gives up, with
// check's last error, after three minutes, and at once if any node crashes.
func (net *Network) WaitEach(ctx context.Context, nodes []*Node, check func(*Node) error) error {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	for _, node := range nodes {
		for err := check(node); err != nil; err = check(node) {
			if crash := net.Crash(); crash != nil {
				return crash
			}
			if stop := Sleep(ctx, pollInterval); stop != nil {
				return fmt.Errorf("%s: %w: %w", node.Name, err, stop)
			}
		}
	}
	return nil
}

// Running returns the nodes that are up and not paused.
func (net *Network) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(net.Nodes), func(n *Node) bool { return !n.Running() || n.paused.Load() })
}

// Crash reports the first node that ended unasked.
func (net *Network) Crash() error {
	for _, node := range net.Nodes {
		if process := node.process.Load(); process != nil {
			if err := process.Crash(); err != nil {
				net.crashReported.Store(true)
				return fmt.Errorf("%s %w", node.Name, err)
			}
		}
	}
	return nil
}

// Close kills the nodes and removes their homes. It reports a crash that no call
// has yet. If BLOOMHOP_LOGS names a folder, the nodes' logs are kept in it.
func (net *Network) Close() error {
	var errs []error
	if !net.crashReported.Load() {
		errs = append(errs, net.Crash())
	}
	for _, node := range net.Nodes {
		if process := node.process.Load(); process != nil {
			process.Kill()
			errs = append(errs, net.keepLog(node))
		}
	}
	for _, cleanup := range net.cleanups {
		cleanup()
	}
	net.cleanups = nil
	httpClient.CloseIdleConnections()
	return errors.Join(append(errs, os.RemoveAll(net.Dir))...)
}

func (net *Network) keepLog(node *Node) error {
	dir := os.Getenv("BLOOMHOP_LOGS")
	if dir == "" {
		return nil
	}
	dir = filepath.Join(dir, filepath.Base(net.Dir))
	log, err := os.ReadFile(node.LogPath())
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, node.Name+".log"), log, 0o600)
}

// gather asks all nodes at once, and returns their answers in order.
func gather[T any](ctx context.Context, nodes []*Node, ask func(*Node, context.Context) (T, error)) ([]T, error) {
	answers := make([]T, len(nodes))
	group, ctx := errgroup.WithContext(ctx)
	for i, node := range nodes {
		group.Go(func() (err error) {
			if answers[i], err = ask(node, ctx); err != nil {
				return fmt.Errorf("%s: %w", node.Name, err)
			}
			return nil
		})
	}
	return answers, group.Wait()
}

// Sleep waits for d, or for the end of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
