package groupchat

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"

	"github.com/cometbft/cometbft/libs/log"
	"golang.org/x/sync/errgroup"

	"github.com/bloomhop/bloomhop/internal/chat/host"
	"github.com/bloomhop/bloomhop/internal/chat/transport"
)

// Standalone describes a host that runs with no node.
type Standalone struct {
	// Home is created if it is missing. A stopped node's home keeps that node's
	// chat key, groups and last validator set.
	Home string
	// Listen is a HOST:PORT. Port 0 picks a free one, and empty only dials.
	Listen string
	// RPC is an optional URL of a node's RPC to read voting power from. Without
	// it the host uses the set it remembers, or else config/genesis.json.
	RPC    string
	Config Config
	// Logger may be nil.
	Logger log.Logger
	// Ready, if set, is called with the host's contact card once it takes calls.
	Ready func(card string)
}

// Serve runs a standalone host. It returns nil when ctx ends, or when a node
// starts in the same home and takes the chat over.
func Serve(ctx context.Context, standalone Standalone) error {
	options, err := standalone.Config.options()
	if err != nil {
		return err
	}
	if standalone.Home == "" {
		return errors.New("the chat needs a home folder")
	}
	if options.Validators, err = standaloneValidators(standalone.Home, standalone.RPC); err != nil {
		return err
	}
	options.Home, options.Ready, options.Logger = standalone.Home, standalone.Ready, standalone.Logger
	if options.Logger == nil {
		options.Logger = log.NewNopLogger()
	}
	var listener net.Listener
	if standalone.Listen != "" {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", standalone.Listen); err != nil {
			return fmt.Errorf("%w: give a free HOST:PORT of this machine", err)
		}
		defer listener.Close()
		if options.Address = advertised(standalone, listener); options.Address == "" {
			options.Logger.Error("No one can dial this host: set chat.advertise, or listen on one address", "listen", standalone.Listen)
		}
	}
	dialer := &transport.Dialer{Advertised: options.Address, Resolver: net.DefaultResolver}
	defer dialer.Close()
	options.Dial, options.DialMembers = dialer.Dial, true
	dialer.Host = host.New(options)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		defer stop()
		return dialer.Host.Run(ctx)
	})
	if listener != nil {
		context.AfterFunc(ctx, func() { listener.Close() })
		tasks.Go(func() error { return transport.Accept(ctx, listener, dialer.Host) })
	}
	return tasks.Wait()
}

func advertised(standalone Standalone, listener net.Listener) string {
	if standalone.Config.Advertise != "" {
		return standalone.Config.Advertise
	}
	bound := listener.Addr().(*net.TCPAddr)
	if bound.IP.IsUnspecified() {
		return ""
	}
	name, _, _ := net.SplitHostPort(standalone.Listen)
	return net.JoinHostPort(name, strconv.Itoa(bound.Port))
}
