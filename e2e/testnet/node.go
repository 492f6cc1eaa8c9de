package testnet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/BurntSushi/toml"
	abciserver "github.com/cometbft/cometbft/abci/server"
	"github.com/cometbft/cometbft/crypto"
	"github.com/cometbft/cometbft/libs/service"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/spf13/viper"

	"github.com/bloomhop/bloomhop/app"
	"github.com/bloomhop/bloomhop/app/accounts"
	"github.com/bloomhop/bloomhop/app/accounts/ledger"
	"github.com/bloomhop/bloomhop/internal/ports"
)

// Node is one node of a Network. Its exported fields may be changed while it
// is not running.
type Node struct {
	Index int
	Name  string
	Home  string
	ID    p2p.ID
	// ValidatorKey is nil in a node without voting power.
	ValidatorKey crypto.PubKey
	// Sentries is set in a validator behind sentries.
	Sentries []*Node

	// The node's loopback addresses, each HOST:PORT.
	P2PAddr, RPCAddr, MetricsAddr, PprofAddr, AppAddr string
	// SpareAddrs are reserved for the node and unused.
	SpareAddrs [2]string

	// Binary is run with Args, which default to start --home HOME.
	Binary string
	Args   []string
	// Stock turns both reactors off, whatever Settings says.
	Stock    bool
	Settings app.Settings
	// App is written to the example app's config file.
	App ledger.Config
	// Late leaves the node out of Network.Start.
	Late bool

	ports   ports.Block
	config  *viper.Viper
	env     []string
	process atomic.Pointer[Process]
	paused  atomic.Bool

	externalApp bool
	appServer   service.Service
}

func newNode(index int, dir string, validator bool) (*Node, error) {
	n := &Node{
		Index:    index,
		Name:     fmt.Sprintf("node%d", index),
		Settings: app.DefaultSettings(),
		App:      ledger.Config{Probe: true, SnapshotInterval: 5},
		config:   viper.New(),
	}
	n.Home = filepath.Join(dir, n.Name)
	n.Args = []string{"start", "--home", n.Home}
	n.config.SetConfigType("toml")
	for _, folder := range []string{"config", "data"} {
		if err := os.MkdirAll(n.path(folder), 0o700); err != nil {
			return nil, err
		}
	}
	key, err := p2p.LoadOrGenNodeKey(n.path("config/node_key.json"))
	if err != nil {
		return nil, err
	}
	n.ID = key.ID()
	signer := privval.LoadOrGenFilePV(n.path("config/priv_validator_key.json"), n.path("data/priv_validator_state.json"))
	if validator {
		n.ValidatorKey = signer.Key.PubKey
	}
	if n.ports, err = ports.Reserve(); err != nil {
		return nil, err
	}
	for i, addr := range []*string{&n.P2PAddr, &n.RPCAddr, &n.MetricsAddr, &n.PprofAddr, &n.AppAddr, &n.SpareAddrs[0], &n.SpareAddrs[1]} {
		*addr = n.ports.Addr(i)
	}
	return n, nil
}

func (n *Node) path(file string) string { return filepath.Join(n.Home, file) }

// LogPath is the file that holds the node's output.
func (n *Node) LogPath() string { return n.path("node.log") }

// Configure lays TOML text over the node's config.toml, from its next start.
func (n *Node) Configure(text string) error {
	return n.config.MergeConfig(strings.NewReader(text))
}

func (n *Node) writeConfig() error {
	settings := n.Settings
	if n.Stock {
		settings.Broadcast.Enabled, settings.Chat.Enabled = false, false
	}
	return errors.Join(
		n.config.WriteConfigAs(n.path("config/config.toml")),
		writeTOML(app.SettingsPath(n.Home), settings),
		writeTOML(ledger.ConfigPath(n.Home), n.App),
	)
}

func writeTOML[T app.Settings | ledger.Config](path string, value T) error {
	text, err := toml.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// Start writes the node's config files and starts its process.
func (n *Node) Start() error {
	if n.Running() {
		return fmt.Errorf("%s is already running", n.Name)
	}
	if err := n.writeConfig(); err != nil {
		return err
	}
	if n.externalApp {
		if err := n.restartApp(); err != nil {
			return fmt.Errorf("start the app of %s: %w", n.Name, err)
		}
	}
	cmd := exec.Command(n.Binary, n.Args...)
	cmd.Env = n.env
	process, err := StartProcess(cmd, n.LogPath())
	if err != nil {
		return fmt.Errorf("start %s: %w", n.Name, err)
	}
	n.paused.Store(false)
	n.process.Store(process)
	return nil
}

// restartApp serves the example app afresh. One that outlived its node would
// still count the lost mempool's txs, and admit their successors without them.
func (n *Node) restartApp() error {
	n.stopApp()
	example, err := accounts.Open(n.Home)
	if err != nil {
		return err
	}
	n.appServer = abciserver.NewSocketServer("tcp://"+n.AppAddr, example)
	// A process that is being started holds a copy of the old listener until its exec.
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(pollInterval) {
		if err := n.appServer.Start(); !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return err
		}
	}
}

func (n *Node) stopApp() {
	if n.appServer != nil {
		_ = n.appServer.Stop() // fails only if it is not running
	}
}

// StartByStateSync starts a new node from a snapshot, trusting source's first block.
func (n *Node) StartByStateSync(ctx context.Context, source *Node) error {
	first, err := call[struct {
		BlockID struct{ Hash string } `json:"block_id"`
	}](ctx, source, "block", params{"height": "1"})
	if err != nil {
		return err
	}
	if err := n.Configure(fmt.Sprintf(`[statesync]
enable = true
rpc_servers = "%[1]s,%[1]s"
trust_height = 1
trust_hash = %q
discovery_time = "5s"`, source.RPCURL(), first.BlockID.Hash)); err != nil {
		return err
	}
	return n.Start()
}

// Running reports whether the node has a live process, paused or not.
func (n *Node) Running() bool {
	process := n.process.Load()
	return process != nil && process.Running()
}

func (n *Node) withProcess(do func(*Process) error) error {
	if !n.Running() {
		return fmt.Errorf("%s is not running", n.Name)
	}
	if err := do(n.process.Load()); err != nil {
		return fmt.Errorf("%s: %w", n.Name, err)
	}
	return nil
}

// Stop shuts the node down cleanly.
func (n *Node) Stop() error { return n.withProcess((*Process).Stop) }

// Kill ends the node as kill -9 does.
func (n *Node) Kill() error {
	return n.withProcess(func(p *Process) error {
		p.Kill()
		return nil
	})
}

// Restart is Stop and then Start.
func (n *Node) Restart() error {
	if err := n.Stop(); err != nil {
		return err
	}
	return n.Start()
}

// Pause freezes the node, whose links stay open and silent.
func (n *Node) Pause() error {
	n.paused.Store(true)
	return n.withProcess(func(p *Process) error { return p.Signal(syscall.SIGSTOP) })
}

// Resume undoes Pause.
func (n *Node) Resume() error {
	n.paused.Store(false)
	return n.withProcess(func(p *Process) error { return p.Signal(syscall.SIGCONT) })
}
