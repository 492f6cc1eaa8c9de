package sdk

import (
	"context"
	"errors"
	"fmt"

	cmtconfig "github.com/cometbft/cometbft/config"
	"github.com/cometbft/cometbft/node"
	"github.com/cometbft/cometbft/p2p"
	"github.com/cometbft/cometbft/privval"
	"github.com/cometbft/cometbft/proxy"
	"github.com/cometbft/cometbft/rpc/client/local"
	cmttypes "github.com/cometbft/cometbft/types"
	"github.com/cosmos/cosmos-sdk/client"
	"github.com/cosmos/cosmos-sdk/server"
	"github.com/cosmos/cosmos-sdk/server/api"
	serverconfig "github.com/cosmos/cosmos-sdk/server/config"
	serverlog "github.com/cosmos/cosmos-sdk/server/log"
	servertypes "github.com/cosmos/cosmos-sdk/server/types"
	"github.com/cosmos/cosmos-sdk/telemetry"
	"github.com/cosmos/cosmos-sdk/version"
	genutiltypes "github.com/cosmos/cosmos-sdk/x/genutil/types"
	"github.com/hashicorp/go-metrics"
	"golang.org/x/sync/errgroup"

	bloomhop "github.com/bloomhop/bloomhop/app"
	"github.com/bloomhop/bloomhop/reactor"
)

// Start is a StartCommandHandler for [server.StartCmdOptions]. It does what the
// SDK's own start does, and gives the node the broadcast and the chat, set up
// by the optional config/bloomhop.toml in the node's home.
//
// With --grpc-only or --with-comet=false there is no node in the process, and
// the SDK's own start runs unchanged.
func Start(serverCtx *server.Context, clientCtx client.Context, newApp servertypes.AppCreator, withComet bool, options server.StartCmdOptions) error {
	stock, err := newStockStart(serverCtx, clientCtx, newApp, options)
	if err != nil {
		return err
	}
	if !withComet || serverCtx.Viper.GetBool(keyGRPCOnly) {
		return stock.run(withComet, func(servertypes.Application) {})
	}

	config, err := serverconfig.GetConfig(serverCtx.Viper)
	if err != nil {
		return err
	}
	settings, err := bloomhop.LoadSettings(serverCtx.Config.RootDir)
	if err != nil {
		return err
	}
	reactors := []node.Option{reactor.Option(settings.Broadcast), chatOption(settings.Chat, clientCtx.InterfaceRegistry)}
	return stock.lendApp(func(ctx context.Context, group *errgroup.Group, serverCtx *server.Context, app servertypes.Application) error {
		p := process{server: serverCtx, client: clientCtx, config: config, app: app, options: options}
		return p.serve(ctx, group, reactors)
	})
}

// process is a node with the services around it.
type process struct {
	server  *server.Context
	client  client.Context
	config  serverconfig.Config
	app     servertypes.Application
	options server.StartCmdOptions
}

// serve runs until ctx ends, which a signal or a failed service brings about.
func (p *process) serve(ctx context.Context, group *errgroup.Group, reactors []node.Option) (err error) {
	sink, err := startTelemetry(p.config)
	if err != nil {
		return fmt.Errorf("starting telemetry: %w", err)
	}
	p.server.Logger.Info("starting node with ABCI CometBFT in-process, and bloomhop")
	n, err := p.newNode(ctx, reactors)
	if err != nil {
		return err
	}
	if err := n.Start(); err != nil {
		return err
	}
	defer func() {
		if n.IsRunning() {
			err = errors.Join(err, n.Stop())
		}
	}()

	if err := p.startServices(ctx, group, n, sink); err != nil {
		return err
	}
	<-ctx.Done()
	return group.Wait()
}

func (p *process) newNode(ctx context.Context, reactors []node.Option) (*node.Node, error) {
	config := p.server.Config
	nodeKey, err := p2p.LoadOrGenNodeKey(config.NodeKeyFile())
	if err != nil {
		return nil, err
	}
	// The SDK's genesis file is not in CometBFT's format.
	readGenesis := func() (*cmttypes.GenesisDoc, error) {
		genesis, err := genutiltypes.AppGenesisFromFile(config.GenesisFile())
		if err != nil {
			return nil, err
		}
		return genesis.ToGenesisDoc()
	}
	signer := privval.LoadOrGenFilePV(config.PrivValidatorKeyFile(), config.PrivValidatorStateFile())
	abci := proxy.NewLocalClientCreator(server.NewCometABCIWrapper(p.app))
	return node.NewNodeWithContext(ctx, config, signer, nodeKey, abci, readGenesis,
		cmtconfig.DefaultDBProvider, node.DefaultMetricsProvider(config.Instrumentation),
		serverlog.CometLoggerWrapper{Logger: p.server.Logger}, reactors...)
}

// startServices starts gRPC, the REST API and the chain's own services.
func (p *process) startServices(ctx context.Context, group *errgroup.Group, n *node.Node, sink *telemetry.Metrics) error {
	clientCtx := p.client
	if p.config.GRPC.Enable || p.config.API.Enable {
		clientCtx = clientCtx.WithClient(local.New(n))
		p.app.RegisterTxService(clientCtx)
		p.app.RegisterTendermintService(clientCtx)
		p.app.RegisterNodeService(clientCtx, p.config)
	}
	grpcServer, clientCtx, err := server.StartGrpcServer(ctx, group, p.config.GRPC, clientCtx, p.server, p.app)
	if err != nil {
		return fmt.Errorf("starting the gRPC server: %w", err)
	}
	if p.config.API.Enable {
		rest := api.New(clientCtx.WithHomeDir(p.server.Config.RootDir), p.server.Logger.With("module", "api-server"), grpcServer)
		p.app.RegisterAPIRoutes(rest, p.config.API)
		if p.config.Telemetry.Enabled {
			rest.SetTelemetry(sink)
		}
		group.Go(func() error { return rest.Start(ctx, p.config) })
	}
	if p.options.PostSetup == nil {
		return nil
	}
	return p.options.PostSetup(p.server, clientCtx, ctx, group)
}

// startTelemetry starts the [telemetry] section of app.toml, with the
// server_info gauge that dashboards read the versions from.
func startTelemetry(config serverconfig.Config) (*telemetry.Metrics, error) {
	sink, err := telemetry.New(config.Telemetry)
	if err != nil {
		return nil, err
	}
	build := version.NewInfo()
	telemetry.SetGaugeWithLabels([]string{"server", "info"}, 1, []metrics.Label{
		{Name: "go", Value: build.GoVersion},
		{Name: "version", Value: build.CosmosSdkVersion},
	})
	return sink, nil
}
