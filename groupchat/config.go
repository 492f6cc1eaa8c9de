package groupchat

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	"github.com/bloomhop/bloomhop/internal/chat/host"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
)

// Config is the [chat] table of config/bloomhop.toml.
type Config struct {
	// Enabled turns the chat on in a node. Serve ignores it.
	Enabled bool `toml:"enabled"`
	// Name is shown to other members. It defaults to the node's moniker, unless
	// that is the machine's host name.
	Name string `toml:"name"`
	// Advertise is the HOST:PORT at which members may dial this host: in a node,
	// its p2p address. Empty keeps a node hidden, and makes Serve advertise the
	// address that it listens on.
	Advertise string `toml:"advertise"`
	// Dial lets a node dial members and contacts. Leave it off in a validator
	// behind sentries. Serve always dials.
	Dial bool `toml:"dial"`
	// Peers are the contact cards of hosts to stay linked to, members or not. A
	// host needs one to be invited by members who never dial.
	Peers []string `toml:"peers"`
	// WebhookURL gets a POST for each urgent message and roll call.
	WebhookURL string `toml:"webhook_url"`
	// WebhookText puts the message's text in that POST, outside the encryption.
	WebhookText bool `toml:"webhook_text"`
}

// DefaultConfig returns settings that show no address and dial no one.
func DefaultConfig() Config { return Config{Enabled: true} }

// Validate names the first setting with a wrong value.
func (c Config) Validate() error {
	_, err := c.options()
	return err
}

// options returns what the settings say of a host of either kind.
func (c Config) options() (host.Options, error) {
	options := host.Options{Name: c.Name, Webhook: host.Webhook{URL: c.WebhookURL, WithText: c.WebhookText}}
	if c.Name != "" {
		if err := identity.CheckName(c.Name); err != nil {
			return options, fmt.Errorf("chat.name: %w", err)
		}
	}
	if c.Advertise != "" {
		if address, err := identity.ParseAddress(c.Advertise); err != nil || address.NodeID != "" || unspecified(c.Advertise) {
			return options, fmt.Errorf("chat.advertise: %q is not a HOST:PORT that others can dial", c.Advertise)
		}
	}
	for i, line := range c.Peers {
		card, err := identity.ParseCard(line)
		if err == nil && card.Address == "" {
			err = fmt.Errorf("the card of %q has no address to dial", card.Name)
		}
		if err != nil {
			return options, fmt.Errorf("chat.peers, entry %d: %w", i+1, err)
		}
		options.Peers = append(options.Peers, card)
	}
	if c.WebhookURL != "" {
		// The URL is often a secret, so the message leaves it out.
		if parsed, err := url.Parse(c.WebhookURL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return options, errors.New("chat.webhook_url: it must be an http:// or https:// URL")
		}
	}
	return options, nil
}

func unspecified(hostPort string) bool {
	address, err := netip.ParseAddrPort(hostPort)
	return err == nil && address.Addr().IsUnspecified()
}
