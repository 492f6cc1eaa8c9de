package sdk

import (
	"context"
	"errors"
	"reflect"
	"strconv"

	"github.com/cosmos/cosmos-sdk/client"
	"github.com/cosmos/cosmos-sdk/server"
	servertypes "github.com/cosmos/cosmos-sdk/server/types"
	"github.com/spf13/viper"
	"golang.org/x/sync/errgroup"
)

// Flags and app.toml keys that the SDK does not export.
const (
	keyWithComet       = "with-comet"
	keyCPUProfile      = "cpu-profile"
	keyGRPCOnly        = "grpc-only"
	keyGRPCEnable      = "grpc.enable"
	keyTelemetryEnable = "telemetry.enabled"
)

// stockStart is one run of the SDK's own start command. Whatever does not
// touch the CometBFT node is left to it, and so follows the chain's SDK release.
type stockStart struct {
	server   *server.Context
	client   client.Context
	newApp   servertypes.AppCreator
	options  server.StartCmdOptions
	settings *viper.Viper // as the operator gave them
}

func newStockStart(serverCtx *server.Context, clientCtx client.Context, newApp servertypes.AppCreator, options server.StartCmdOptions) (*stockStart, error) {
	settings := viper.New()
	if err := settings.MergeConfigMap(serverCtx.Viper.AllSettings()); err != nil {
		return nil, err
	}
	// The command that called us is profiling already.
	settings.Set(keyCPUProfile, "")
	options.StartCommandHandler, options.AddFlags = nil, nil
	return &stockStart{
		server:   server.NewContext(settings, serverCtx.Config, serverCtx.Logger),
		client:   clientCtx,
		newApp:   newApp,
		options:  options,
		settings: serverCtx.Viper,
	}, nil
}

// run runs the command to its end, and hands onApp the app that it creates.
func (s *stockStart) run(withComet bool, onApp func(servertypes.Application)) error {
	// AppCreator's parameters differ between SDK releases, so only reflection
	// can wrap it in one source. In all of them the app's options come last.
	newApp := reflect.MakeFunc(reflect.TypeOf(s.newApp), func(args []reflect.Value) []reflect.Value {
		args[len(args)-1] = reflect.ValueOf(s.settings)
		results := reflect.ValueOf(s.newApp).Call(args)
		onApp(results[0].Interface().(servertypes.Application))
		return results
	}).Interface().(servertypes.AppCreator)

	cmd := server.StartCmdWithOptions(newApp, s.server.Config.RootDir, s.options)
	if err := cmd.Flags().Set(keyWithComet, strconv.FormatBool(withComet)); err != nil {
		return err
	}
	ctx := context.WithValue(context.Background(), server.ServerContextKey, s.server)
	cmd.SetContext(context.WithValue(ctx, client.ClientContextKey, &s.client))
	return cmd.RunE(cmd, nil)
}

// errServed ends the SDK's stand-alone mode before it opens its ABCI socket.
var errServed = errors.New("the node has stopped")

// lendApp has the SDK open the database, the store trace and OpenTelemetry,
// create the app and listen for signals. It calls serve, and then has the SDK
// close them all.
//
// The SDK has no hook between creating the app and creating the node, but its
// stand-alone mode has one before it listens. That mode's services would talk
// to a remote node, so they are off here and serve starts its own.
func (s *stockStart) lendApp(serve func(context.Context, *errgroup.Group, *server.Context, servertypes.Application) error) error {
	for _, service := range []string{keyGRPCEnable, server.FlagAPIEnable, keyTelemetryEnable} {
		s.server.Viper.Set(service, false)
	}
	if err := s.dropNextLogLine(); err != nil { // "starting ABCI without CometBFT"
		return err
	}
	var app servertypes.Application
	s.options.PostSetupStandalone = func(lent *server.Context, _ client.Context, ctx context.Context, group *errgroup.Group) error {
		if err := serve(ctx, group, server.NewContext(s.settings, lent.Config, lent.Logger), app); err != nil {
			return err
		}
		return errServed
	}
	if err := s.run(false, func(created servertypes.Application) { app = created }); !errors.Is(err, errServed) {
		return err
	}
	return nil
}

// dropNextLogLine swaps in a logger whose first line swaps the real one back.
// The Logger type differs between SDK releases, so it cannot be wrapped.
func (s *stockStart) dropNextLogLine() (err error) {
	logger := s.server.Logger
	s.server.Logger, err = server.CreateSDKLogger(server.NewDefaultContext(), onWrite(func() { s.server.Logger = logger }))
	return err
}

// onWrite is an io.Writer that calls a function and discards the bytes.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}
