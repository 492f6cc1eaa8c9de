package statuscli

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cometbft/cometbft/config"
	"github.com/spf13/viper"

	"github.com/bloomhop/bloomhop/app"
)

const (
	cometFile    = "config.toml"
	bloomhopFile = "bloomhop.toml"

	// slowestStockFlush is the default of CometBFT v0.38; later lines flush sooner.
	slowestStockFlush = 100 * time.Millisecond
	// smallestUsefulPool is a tenth of the default.
	smallestUsefulPool = 500
	// widestUsefulFanout is where a stream's first txs cost about what flooding does.
	widestUsefulFanout = 8
)

// finding is something that hurts the node. File and Setting are empty where
// no setting is to blame.
type finding struct {
	File    string `json:"file,omitempty"`
	Setting string `json:"setting,omitempty"`
	Value   string `json:"value,omitempty"`
	Problem string `json:"problem"`
}

// findings collects those of one file.
type findings struct {
	file string
	list []finding
}

func add[T any](f *findings, hurts bool, setting string, value T, problem string) {
	if hurts {
		f.list = append(f.list, finding{File: f.file, Setting: setting, Value: fmt.Sprint(value), Problem: problem})
	}
}

// advise names the settings under home that hurt the node. A file that cannot
// be read is a finding too, since it would stop the next start.
func advise(home string, seen observed) []finding {
	var list []finding
	comet, err := readCometConfig(home)
	if err != nil {
		list = append(list, finding{File: cometFile, Problem: "The node will not start: " + cometFile + ": " + err.Error()})
		comet = cometConfig{Config: config.DefaultConfig()}
	}
	settings, err := app.LoadSettings(home)
	if err != nil {
		list = append(list, finding{File: bloomhopFile, Problem: "The node will not start: " + err.Error()})
		settings = app.DefaultSettings()
	}
	return slices.Concat(list, adviseMempool(comet.Mempool, seen), adviseNode(comet), adviseBloomhop(settings, comet.P2P))
}

// observed is what the running node reports that makes a setting matter.
type observed struct {
	poolFull bool
}

type cometConfig struct {
	*config.Config
	// libp2p is read by name, since CometBFT v0.38 has no field for it.
	libp2p bool
}

// readCometConfig reads config.toml as CometBFT does. A chat-only home has none.
func readCometConfig(home string) (cometConfig, error) {
	file := viper.New()
	file.SetConfigFile(filepath.Join(home, config.DefaultConfigDir, cometFile))
	if err := file.ReadInConfig(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cometConfig{}, err
	}
	comet := cometConfig{Config: config.DefaultConfig(), libp2p: file.GetBool("p2p.libp2p.enabled")}
	return comet, file.Unmarshal(comet.Config)
}

func adviseMempool(pool *config.MempoolConfig, seen observed) []finding {
	f := &findings{file: cometFile}
	add(f, pool.Type == config.MempoolTypeNop, "mempool.type", `"nop"`,
		`The node has no mempool, so it takes and relays no tx. Set it to "flood".`)
	add(f, !pool.Broadcast, "mempool.broadcast", pool.Broadcast,
		"The node relays no tx, so those sent to it wait until it proposes a block. Set it to true.")
	if pool.Type != config.MempoolTypeFlood {
		return f.list // the rest are that pool's settings
	}
	add(f, pool.KeepInvalidTxsInCache, "mempool.keep-invalid-txs-in-cache", pool.KeepInvalidTxsInCache,
		"A tx that arrives before its account's previous one stays refused, so peers must name every tx to the node. Set it to false.")
	add(f, !pool.Recheck, "mempool.recheck", pool.Recheck,
		"Txs that a block made invalid stay in the pool and are relayed, and an app that counts sequences refuses new ones. Set it to true.")
	add(f, pool.CacheSize < pool.Size, "mempool.cache_size", pool.CacheSize,
		fmt.Sprintf("The cache is smaller than the pool, so a late copy of a committed tx goes to the app again. Raise it to %d.", 2*pool.Size))
	add(f, pool.MaxTxsBytes < int64(pool.MaxTxBytes), "mempool.max_txs_bytes", pool.MaxTxsBytes,
		fmt.Sprintf("The pool cannot hold one tx of max_tx_bytes. Raise it well above %d.", pool.MaxTxBytes))
	add(f, pool.Size < smallestUsefulPool, "mempool.size", pool.Size,
		"A burst fills the pool, and then clients are refused and no tx is relayed. Raise it to 5000.")
	add(f, pool.Size >= smallestUsefulPool && seen.poolFull, "mempool.size", pool.Size,
		"The pool has had no room for peers' txs, which waited for a block. If that recurs, raise it, or max_txs_bytes for large txs.")

	const starves = "Stock peers beyond this number get no tx from the node. Set it to 0."
	persistent, other := pool.ExperimentalMaxGossipConnectionsToPersistentPeers, pool.ExperimentalMaxGossipConnectionsToNonPersistentPeers
	add(f, persistent > 0, "mempool.experimental_max_gossip_connections_to_persistent_peers", persistent, starves)
	add(f, other > 0, "mempool.experimental_max_gossip_connections_to_non_persistent_peers", other, starves)
	return f.list
}

func adviseNode(comet cometConfig) []finding {
	f, link, stock := &findings{file: cometFile}, comet.P2P, config.DefaultP2PConfig()
	add(f, comet.libp2p, "p2p.libp2p.enabled", comet.libp2p,
		"That transport runs no custom reactor, so the node will not start. Set it to false.")
	add(f, link.FlushThrottleTimeout > slowestStockFlush, "p2p.flush_throttle_timeout", link.FlushThrottleTimeout,
		`Txs and votes wait this long at every hop. Set it to "10ms".`)
	slow := fmt.Sprintf("Txs, blocks and votes share this many bytes a second on each link. Raise it to %d.", stock.SendRate)
	add(f, link.SendRate > 0 && link.SendRate < stock.SendRate, "p2p.send_rate", link.SendRate, slow)
	add(f, link.RecvRate > 0 && link.RecvRate < stock.RecvRate, "p2p.recv_rate", link.RecvRate, slow)
	add(f, slices.ContainsFunc(strings.Split(comet.LogLevel, ","), logsAllDebug), "log_level", fmt.Sprintf("%q", comet.LogLevel),
		`Every message on every link is logged, which costs CPU. Set it to "info".`)
	return f.list
}

func logsAllDebug(level string) bool {
	return level == "debug" || level == "*:debug" || level == "p2p:debug"
}

func adviseBloomhop(settings app.Settings, link *config.P2PConfig) []finding {
	f, broadcast, chat := &findings{file: bloomhopFile}, settings.Broadcast, settings.Chat
	add(f, !broadcast.Enabled, "broadcast.enabled", broadcast.Enabled,
		"The node floods every peer and is flooded by them. Set it to true.")
	add(f, broadcast.Enabled && slices.Max(broadcast.Fanout) > widestUsefulFanout, "broadcast.fanout", strings.ReplaceAll(fmt.Sprint(broadcast.Fanout), " ", ", "),
		"A new stream's first txs cost about this many copies, and repair reaches every node anyway. Remove it.")
	add(f, chat.Enabled && chat.Dial && chat.Advertise == "" && !link.PexReactor, "chat.dial", chat.Dial,
		"With pex off the node looks meant to be hidden, but it shows its address to every member that it dials. Set it to false.")
	return f.list
}
