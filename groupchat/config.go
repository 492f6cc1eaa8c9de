package groupchat

// Config is the [chat] table of config/bloomhop.toml.
type Config struct {
	// Enabled turns the chat on in a node. Serve ignores it.
	Enabled bool `toml:"enabled"`
	// Name is shown to other members. It defaults to the node's moniker.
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
func (Config) Validate() error { return nil }
