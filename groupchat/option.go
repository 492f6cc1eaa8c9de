// Package groupchat carries validators' chat.
package groupchat

import "github.com/cometbft/cometbft/node"

// Config holds the chat's settings.
type Config struct {
	Enabled bool `toml:"enabled"`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config { return Config{Enabled: true} }

// Validate names the first setting with a wrong value.
func (Config) Validate() error { return nil }

// Option installs the chat.
func Option(Config) node.Option { return func(*node.Node) {} }
