package testnet

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cometbft/cometbft/config"
	"github.com/spf13/viper"

	"github.com/bloomhop/bloomhop/internal/tomlfile"
)

const (
	maxNodes = 200
	// minTxSize leaves room for a tx's account, sequence and fee.
	minTxSize = 32
	maxTxSize = 16 << 20
	maxRate   = 1e6
)

// Manifest describes a network and what is done to it. Nodes are numbered from
// 0, validators first. Start from DefaultManifest.
type Manifest struct {
	Nodes      int      `toml:"nodes"`
	Validators int      `toml:"validators"`
	Topology   Topology `toml:"topology"`
	// Degree is a node's links in Random, and a public node's in Sentries.
	Degree int `toml:"degree"`
	// Seed fixes the graph, the delays, the stock nodes and the load.
	Seed uint64 `toml:"seed"`
	// StockShare is the share of nodes, 0 to 1, that run without bloomhop.
	StockShare float64 `toml:"stock_share"`
	// Blocks false gives half the voting power to a validator that never runs.
	Blocks bool `toml:"blocks"`
	// Config is TOML text, laid over every node's config.toml.
	Config string `toml:"config"`

	Links     Links      `toml:"links"`
	Load      Load       `toml:"load"`
	Overrides []Override `toml:"override"`
	Faults    []Fault    `toml:"fault"`
	Expect    Expect     `toml:"expect"`
}

// Links shapes the links between nodes.
type Links struct {
	// Each link has a fixed one-way delay between MinDelay and MaxDelay.
	MinDelay time.Duration `toml:"min_delay"`
	MaxDelay time.Duration `toml:"max_delay"`
	// Jitter is the most that is added to the delay of a single write.
	Jitter time.Duration `toml:"jitter"`
	// Upload caps the bytes a second that a node sends on all its links.
	Upload int `toml:"upload"`
	// Direct joins nodes without proxies. That saves CPU, and leaves no way to
	// delay, cut or count a link.
	Direct bool `toml:"direct"`
}

// Load is a flow of incompressible txs, from one ordered account an origin.
type Load struct {
	// Rate is the mean txs a second over all origins, at Poisson times.
	Rate float64 `toml:"rate"`
	// Sizes holds tx sizes in bytes, each entry equally likely.
	Sizes []int `toml:"sizes"`
	// Burst is how many txs an origin gets at once.
	Burst int `toml:"burst"`
	// Origins are the nodes that get txs. Empty means all that stay up.
	Origins []int `toml:"origins"`
	// Warmup is the load before any fault or figure, Recovery the load after
	// the last fault, and Duration the load that the figures cover.
	Warmup   time.Duration `toml:"warmup"`
	Recovery time.Duration `toml:"recovery"`
	Duration time.Duration `toml:"duration"`
}

// Override sets some nodes apart.
type Override struct {
	Nodes []int `toml:"nodes"`
	Stock bool  `toml:"stock"`
	// Late nodes wait for a Start or StateSync fault.
	Late bool `toml:"late"`
	// ExternalApp serves the example app to the node over a socket, afresh at each start.
	ExternalApp bool `toml:"external_app"`
	// MinFee is the node's fee floor. The load pays 1.
	MinFee uint64 `toml:"min_fee"`
	// Config is TOML text, laid over the nodes' config.toml.
	Config string `toml:"config"`
}

// Expect holds limits that fail a run. Zero sets none.
type Expect struct {
	Copies       float64       `toml:"copies"`
	MessageBytes float64       `toml:"message_bytes"`
	FaultP99     time.Duration `toml:"fault_p99"`
}

// DefaultManifest is four validators in a mesh under a light load.
func DefaultManifest() Manifest {
	return Manifest{
		Nodes: 4, Validators: 4, Topology: Mesh, Degree: 8, Seed: 1, Blocks: true,
		Load: Load{
			Rate: 100, Sizes: []int{250}, Burst: 1,
			Warmup: 5 * time.Second, Recovery: 5 * time.Second, Duration: 10 * time.Second,
		},
	}
}

// ReadManifest reads a manifest over the defaults.
func ReadManifest(path string) (Manifest, error) {
	m := DefaultManifest()
	if err := tomlfile.Read(path, &m); err != nil {
		return Manifest{}, err
	}
	if err := m.Validate(); err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

// Validate names every key with a wrong value.
func (m Manifest) Validate() error {
	v := validation{nodes: m.Nodes}
	v.require(m.Nodes >= 2 && m.Nodes <= maxNodes, "nodes", "must be 2 to %d", maxNodes)
	v.require(m.Validators >= 1 && m.Validators <= m.Nodes, "validators", "must be 1 to nodes (%d)", m.Nodes)
	v.require(slices.Contains(topologies, m.Topology), "topology", "%q is none of %q", m.Topology, topologies)
	v.require(m.Topology != Sentries || m.Nodes >= m.Validators*(1+sentriesEach),
		"nodes", "must be at least %d, for %d sentries a validator", m.Validators*(1+sentriesEach), sentriesEach)
	v.require(m.Degree >= 2, "degree", "must be at least 2")
	v.require(m.StockShare >= 0 && m.StockShare <= 1, "stock_share", "must be 0 to 1")
	v.config("config", m.Config)

	v.duration("links.min_delay", m.Links.MinDelay)
	v.duration("links.max_delay", m.Links.MaxDelay)
	v.duration("links.jitter", m.Links.Jitter)
	v.require(m.Links.MinDelay <= m.Links.MaxDelay, "links.max_delay", "must be at least min_delay")
	v.require(m.Links.Upload >= 0, "links.upload", "must not be negative")
	v.require(!m.Links.Direct || m.Links == Links{Direct: true}, "links.direct", "rules out delay, jitter and upload")

	v.require(m.Load.Rate > 0 && m.Load.Rate <= maxRate, "load.rate", "must be above 0 and at most %d", int(maxRate))
	v.require(m.Load.Burst >= 1, "load.burst", "must be at least 1")
	v.require(len(m.Load.Sizes) > 0 && slices.Min(m.Load.Sizes) >= minTxSize && slices.Max(m.Load.Sizes) <= maxTxSize,
		"load.sizes", "needs sizes of %d to %d bytes", minTxSize, maxTxSize)
	v.indexes("load.origins", m.Load.Origins)
	v.duration("load.warmup", m.Load.Warmup)
	v.duration("load.recovery", m.Load.Recovery)
	v.duration("load.duration", m.Load.Duration)
	v.require(m.Load.Duration != 0, "load.duration", "must be above 0")

	for _, override := range m.Overrides {
		v.require(len(override.Nodes) > 0, "override.nodes", "names no node")
		v.indexes("override.nodes", override.Nodes)
		v.config("override.config", override.Config)
	}
	for _, fault := range m.Faults {
		v.require(slices.Contains(actions, fault.Action), "fault.action", "%q is none of %q", fault.Action, actions)
		v.require(len(fault.Nodes) > 0 || fault.Action == Heal, "fault.nodes", "%q names no node", fault.Action)
		v.require(!m.Links.Direct || !fault.Action.onLinks(), "fault.action", "%q needs links.direct = false", fault.Action)
		v.indexes("fault.nodes", fault.Nodes)
		v.duration("fault.at", fault.At)
	}
	v.require(m.Expect.Copies >= 0 && m.Expect.MessageBytes >= 0, "expect", "limits must not be negative")
	v.duration("expect.fault_p99", m.Expect.FaultP99)
	return errors.Join(v.problems...)
}

type validation struct {
	nodes    int
	problems []error
}

func (v *validation) require(ok bool, key, format string, args ...any) {
	if !ok {
		v.problems = append(v.problems, fmt.Errorf(key+": "+format, args...))
	}
}

// duration refuses a bare number, which TOML would take for nanoseconds.
func (v *validation) duration(key string, d time.Duration) {
	v.require(d == 0 || d >= time.Millisecond, key, `must be 0 or at least 1 ms, with its unit, as in "10ms"`)
}

func (v *validation) indexes(key string, nodes []int) {
	for i, node := range nodes {
		v.require(node >= 0 && node < v.nodes, key, "no node %d: they are 0 to %d", node, v.nodes-1)
		v.require(!slices.Contains(nodes[:i], node), key, "names node %d twice", node)
	}
}

// config catches the keys that CometBFT would silently ignore.
func (v *validation) config(key, text string) {
	parsed := viper.New()
	parsed.SetConfigType("toml")
	err := parsed.ReadConfig(strings.NewReader(text))
	if err == nil {
		err = parsed.UnmarshalExact(config.DefaultConfig())
	}
	v.require(err == nil, key, "%w", err)
}
