// Package app wires both reactors into a CometBFT node from one settings file.
//
// Start with [LoadSettings], then pass [Settings.Options] to node.NewNode.
// [NewNode] does both for the bloomhop binary.
package app

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/cometbft/cometbft/node"

	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/internal/tomlfile"
	"github.com/bloomhop/bloomhop/reactor"
)

// Settings is the content of config/bloomhop.toml.
type Settings struct {
	Broadcast reactor.Config   `toml:"broadcast"`
	Chat      groupchat.Config `toml:"chat"`
}

// DefaultSettings returns what a node runs with when it has no settings file.
func DefaultSettings() Settings {
	return Settings{Broadcast: reactor.DefaultConfig(), Chat: groupchat.DefaultConfig()}
}

// SettingsPath returns where the node at home keeps its settings.
func SettingsPath(home string) string {
	return filepath.Join(home, "config", "bloomhop.toml")
}

// LoadSettings reads the settings of the node at home. A missing file or key
// means the default; an unknown key or a wrong value is an error that names it.
func LoadSettings(home string) (Settings, error) {
	path := SettingsPath(home)
	settings := DefaultSettings()
	if err := tomlfile.Read(path, &settings); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Settings{}, err
	}
	if err := settings.Broadcast.Validate(); err != nil {
		return Settings{}, fmt.Errorf("%s: [broadcast] %w", path, err)
	}
	if err := settings.Chat.Validate(); err != nil {
		return Settings{}, fmt.Errorf("%s: [chat] %w", path, err)
	}
	return settings, nil
}

// Options returns the node options that install the broadcast and the chat.
func (s Settings) Options() []node.Option {
	return []node.Option{reactor.Option(s.Broadcast), groupchat.Option(s.Chat)}
}

//go:embed bloomhop.toml.tmpl
var settingsTemplate string

// WriteSettingsTemplate gives the node at home a settings file that explains
// every key and sets none. It leaves an existing file as it is.
func WriteSettingsTemplate(home string) error {
	tmpl, err := template.New("").Funcs(template.FuncMap{"toml": toml.Marshal}).Parse(settingsTemplate)
	if err != nil {
		return err
	}
	var text strings.Builder
	if err := tmpl.Execute(&text, DefaultSettings()); err != nil {
		return err
	}
	path := SettingsPath(home)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Owner only, since a webhook's address is a secret.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString(text.String())
	return errors.Join(err, file.Close())
}
