package statuscli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cometbft/cometbft/config"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/app"
)

func homeWith(t *testing.T, comet, bloomhop string) string {
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, "config"), 0o700))
	for name, text := range map[string]string{cometFile: comet, bloomhopFile: bloomhop} {
		require.NoError(t, os.WriteFile(filepath.Join(home, "config", name), []byte(text), 0o600))
	}
	return home
}

func TestDefaultsDrawNoAdvice(t *testing.T) {
	home := t.TempDir()
	require.Empty(t, advise(home, observed{}), "a home with no files")

	config.EnsureRoot(home)
	require.NoError(t, app.WriteSettingsTemplate(home))
	require.Empty(t, advise(home, observed{}), "a new home")

	oldLine := homeWith(t, "[p2p]\nflush_throttle_timeout = \"100ms\"", "")
	require.Empty(t, advise(oldLine, observed{}), "the flush interval of v0.38")
}

func TestEachHurtfulSettingIsNamed(t *testing.T) {
	for _, c := range []struct {
		setting, value  string
		comet, bloomhop string
		seen            observed
	}{
		{setting: "mempool.type", value: `"nop"`, comet: "[mempool]\ntype = \"nop\"\nrecheck = false"},
		{setting: "mempool.broadcast", value: "false", comet: "[mempool]\nbroadcast = false"},
		{setting: "mempool.keep-invalid-txs-in-cache", value: "true", comet: "[mempool]\nkeep-invalid-txs-in-cache = true"},
		{setting: "mempool.recheck", value: "false", comet: "[mempool]\nrecheck = false"},
		{setting: "mempool.cache_size", value: "0", comet: "[mempool]\ncache_size = 0"},
		{setting: "mempool.cache_size", value: "10000", comet: "[mempool]\nsize = 50000"},
		{setting: "mempool.max_txs_bytes", value: "1000", comet: "[mempool]\nmax_txs_bytes = 1000"},
		{setting: "mempool.size", value: "20", comet: "[mempool]\nsize = 20"},
		{setting: "mempool.size", value: "5000", seen: observed{poolFull: true}},
		{
			setting: "mempool.experimental_max_gossip_connections_to_persistent_peers", value: "2",
			comet: "[mempool]\nexperimental_max_gossip_connections_to_persistent_peers = 2",
		},
		{
			setting: "mempool.experimental_max_gossip_connections_to_non_persistent_peers", value: "4",
			comet: "[mempool]\nexperimental_max_gossip_connections_to_non_persistent_peers = 4",
		},
		{setting: "p2p.libp2p.enabled", value: "true", comet: "[p2p.libp2p]\nenabled = true"},
		{setting: "p2p.flush_throttle_timeout", value: "1s", comet: "[p2p]\nflush_throttle_timeout = \"1s\""},
		{setting: "p2p.send_rate", value: "20000", comet: "[p2p]\nsend_rate = 20000"},
		{setting: "p2p.recv_rate", value: "20000", comet: "[p2p]\nrecv_rate = 20000"},
		{setting: "log_level", value: `"state:info,*:debug"`, comet: `log_level = "state:info,*:debug"`},
		{setting: "broadcast.enabled", value: "false", bloomhop: "[broadcast]\nenabled = false"},
		{setting: "broadcast.fanout", value: "[3, 12]", bloomhop: "[broadcast]\nfanout = [3, 12]"},
		{setting: "chat.dial", value: "true", comet: "[p2p]\npex = false", bloomhop: "[chat]\ndial = true"},
	} {
		t.Run(c.setting, func(t *testing.T) {
			found := advise(homeWith(t, c.comet, c.bloomhop), c.seen)
			require.Len(t, found, 1)
			require.Equal(t, c.setting, found[0].Setting)
			require.Equal(t, c.value, found[0].Value)
		})
	}
}

func TestABrokenFileHidesNoAdviceOnTheOther(t *testing.T) {
	found := advise(homeWith(t, "[mempool]\nbroadcast = false", "[broadcast]\nfanuot = [3]"), observed{})
	require.Len(t, found, 2)
	require.Contains(t, found[0].Problem, "fanuot")
	require.Equal(t, "mempool.broadcast", found[1].Setting)

	found = advise(homeWith(t, "[mempool]\nsize = \"many\"", "[broadcast]\nenabled = false"), observed{})
	require.Len(t, found, 2)
	require.Contains(t, found[0].Problem, "mempool.size")
	require.Equal(t, "broadcast.enabled", found[1].Setting)
}
