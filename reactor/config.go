package reactor

import "github.com/bloomhop/bloomhop/internal/broadcast"

// Config holds the broadcast's settings. Start from DefaultConfig, which suits
// a public network.
type Config struct {
	// Enabled false leaves the node stock: it floods every peer.
	Enabled bool `toml:"enabled"`
	// Fanout is how many new peers a wave is tried on, by level from level 1;
	// the last entry serves all later levels. Higher values reach more nodes
	// with a stream's first txs and cost more copies of them.
	Fanout []int `toml:"fanout"`
	// Position is how a level picks among its candidates: "stride", "anchor"
	// or "group".
	Position string `toml:"position"`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config {
	rule := broadcast.DefaultRule()
	return Config{Enabled: true, Fanout: rule.Fanout, Position: string(rule.Position)}
}

// Validate names the first setting with a wrong value.
func (c Config) Validate() error { return c.rule().Validate() }

func (c Config) rule() broadcast.Rule {
	return broadcast.Rule{Fanout: c.Fanout, Position: broadcast.Position(c.Position)}
}
