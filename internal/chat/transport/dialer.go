package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/crypto/ed25519"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/version"

	"github.com/bloomhop/bloomhop/internal/chat/host"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
)

// maxNetworks bounds the switches that members' addresses can make a standalone host start.
const maxNetworks = 16

// Resolver finds a name's addresses, as net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, name string) ([]netip.Addr, error)
}

// NodeSwitch is the part of a switch that dials.
type NodeSwitch interface {
	DialPeerWithAddress(*p2p.NetAddress) error
}

// Dialer opens links to members' addresses. Members choose those, so it keeps
// them from pointing a host at its own private network.
type Dialer struct {
	Host *host.Host
	// Advertised is this host's own HOST:PORT, if it has one.
	Advertised string
	Resolver   Resolver
	// Node and Network are set in a node. A standalone host reaches nodes through switches of its own.
	Node    NodeSwitch
	Network string

	mu       sync.Mutex
	switches map[string]*ownSwitch
}

type ownSwitch struct {
	*p2p.Switch
	transport *p2p.MultiplexTransport
}

// Dial opens a link and gives it to the host.
func (d *Dialer) Dial(ctx context.Context, text string) error {
	address, err := identity.ParseAddress(text)
	if err != nil {
		return err
	}
	targets, err := d.allowedTargets(ctx, address.HostPort)
	for _, target := range targets {
		if address.NodeID == "" {
			err = dialDirect(ctx, target.String(), d.Host)
		} else {
			err = d.dialNode(address, target)
		}
		if err == nil {
			break
		}
	}
	return err
}

func (d *Dialer) resolve(ctx context.Context, hostPort string) ([]netip.AddrPort, error) {
	name, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	ips, err := d.Resolver.LookupNetIP(ctx, "ip", name)
	var targets []netip.AddrPort
	for _, ip := range ips[:min(len(ips), 4)] {
		targets = append(targets, netip.AddrPortFrom(ip.Unmap().WithZone(""), uint16(port)))
	}
	return targets, err
}

// carrierRange is the shared address space of carriers and overlay networks.
var carrierRange = netip.MustParsePrefix("100.64.0.0/10")

func private(target netip.AddrPort) bool {
	ip := target.Addr()
	return ip.IsLoopback() || ip.IsPrivate() || carrierRange.Contains(ip)
}

// allowedTargets judges the resolved addresses, which are then dialed as they are.
func (d *Dialer) allowedTargets(ctx context.Context, hostPort string) ([]netip.AddrPort, error) {
	targets, err := d.resolve(ctx, hostPort)
	if err != nil {
		return nil, err
	}
	targets = slices.DeleteFunc(targets, func(t netip.AddrPort) bool { return !t.Addr().IsGlobalUnicast() && !t.Addr().IsLoopback() })
	if len(targets) == 0 {
		return nil, fmt.Errorf("the chat %w %s, which is no host's address: its owner must set chat.advertise", host.ErrWillNotDial, hostPort)
	}
	if slices.ContainsFunc(targets, private) {
		if own, _ := d.resolve(ctx, d.Advertised); !slices.ContainsFunc(own, private) {
			targets = slices.DeleteFunc(targets, private)
		}
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("the chat %w the private address %s unless this host advertises a private one: set chat.advertise", host.ErrWillNotDial, hostPort)
	}
	return targets, nil
}

func (d *Dialer) dialNode(address identity.Address, target netip.AddrPort) error {
	netAddress, err := p2p.NewNetAddressString(address.NodeID + "@" + target.String())
	if err != nil {
		return err
	}
	sw := d.Node
	if sw == nil {
		if sw, err = d.switchFor(address.Network); err != nil {
			return err
		}
	} else if address.Network != d.Network {
		return fmt.Errorf("a node %w a node of the other chain %q: link them through a standalone host", host.ErrWillNotDial, address.Network)
	}
	return sw.DialPeerWithAddress(netAddress)
}

// switchFor returns a switch that carries only the chat and never listens. Its
// key is new each run, so it shows nothing of a node in the same home.
func (d *Dialer) switchFor(network string) (*p2p.Switch, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if own := d.switches[network]; own != nil {
		return own.Switch, nil
	}
	if len(d.switches) >= maxNetworks {
		return nil, errors.New("members' nodes are on too many chains")
	}
	key := p2p.NodeKey{PrivKey: ed25519.GenPrivKey()}
	info := p2p.DefaultNodeInfo{
		ProtocolVersion: p2p.NewProtocolVersion(version.P2PProtocol, version.BlockProtocol, 0),
		DefaultNodeID:   key.ID(), ListenAddr: "0.0.0.0:0", Network: network,
		Version: version.TMCoreSemVer, Channels: []byte{Channel}, Moniker: "bloomhop-chat",
	}
	settings := config.DefaultP2PConfig()
	settings.FlushThrottleTimeout = time.Millisecond
	transport := p2p.NewMultiplexTransport(info, key, p2p.MConnConfig(settings))
	sw := p2p.NewSwitch(settings, transport)
	sw.SetNodeInfo(info)
	sw.SetNodeKey(&key)
	reactor := NewReactor(d.Host, key.ID(), nil)
	reactor.direct = true
	sw.AddReactor("CHAT", reactor)
	if err := sw.Start(); err != nil {
		return nil, err
	}
	if d.switches == nil {
		d.switches = map[string]*ownSwitch{}
	}
	d.switches[network] = &ownSwitch{Switch: sw, transport: transport}
	return sw, nil
}

// Close stops the dialer's own switches, once no dial is in flight.
func (d *Dialer) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, own := range d.switches {
		_ = own.Stop() // fails only if it has stopped already
		own.transport.Close()
	}
}
