// Package cli is the bloomhop command: CometBFT's own commands with both
// reactors in the node, and chat, sim and status beside them.
package cli

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/cometbft/cometbft/cmd/cometbft/commands"
	"github.com/cometbft/cometbft/cmd/cometbft/commands/debug"
	cmtcli "github.com/cometbft/cometbft/libs/cli"
	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/app"
	"github.com/bloomhop/bloomhop/app/accounts"
	"github.com/bloomhop/bloomhop/internal/chatcli"
	"github.com/bloomhop/bloomhop/internal/simcli"
	"github.com/bloomhop/bloomhop/internal/statuscli"
)

// Main runs the command in os.Args, and exits if it fails. CometBFT's commands
// are globals, so a process can call it only once.
func Main() {
	root := commands.RootCmd
	root.Use = "bloomhop"
	root.Short = "A CometBFT node with the Bloom broadcast and the operators' chat"
	root.AddCommand(
		commands.CompactGoLevelDBCmd,
		commands.GenNodeKeyCmd,
		commands.GenValidatorCmd,
		commands.InspectCmd,
		commands.LightCmd,
		commands.ReIndexEventCmd,
		commands.ReplayCmd,
		commands.ReplayConsoleCmd,
		commands.ResetAllCmd,
		commands.ResetPrivValidatorCmd,
		commands.ResetStateCmd,
		commands.RollbackStateCmd,
		commands.ShowNodeIDCmd,
		commands.ShowValidatorCmd,
		commands.TestnetFilesCmd,
		commands.VersionCmd,
		debug.DebugCmd,
		cmtcli.NewCompletionCmd(root, true),
		initCommand(),
		startCommand(),
		standalone(chatcli.Command()),
		standalone(simcli.Command()),
		standalone(statuscli.Command()),
	)
	defaultHome := filepath.Join(os.Getenv("HOME"), ".cometbft")
	// Execute prints a failure and exits.
	_ = cmtcli.PrepareBaseCmd(root, "CMT", defaultHome).Execute()
}

func initCommand() *cobra.Command {
	cmd := commands.InitFilesCmd
	cmd.PostRunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := commands.ParseConfig(cmd)
		if err != nil {
			return err
		}
		return app.WriteSettingsTemplate(cfg.RootDir)
	}
	return cmd
}

func startCommand() *cobra.Command {
	cmd := commands.NewRunNodeCmd(app.NewNode)
	cmd.Flags().Lookup("proxy_app").Usage += " '" + accounts.Name + "' is an example with ordered accounts."
	return cmd
}

// standalone spares cmd the root's set-up, which writes a node's config.toml
// into the home folder. The variables that name the home still hold.
func standalone(cmd *cobra.Command) *cobra.Command {
	ownSetup := cmd.PersistentPreRunE
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		home := cmp.Or(os.Getenv("CMTHOME"), os.Getenv("TMHOME"))
		if home != "" && !cmd.Flags().Changed(cmtcli.HomeFlag) {
			if err := cmd.Flags().Set(cmtcli.HomeFlag, home); err != nil {
				return err
			}
		}
		if ownSetup == nil {
			return nil
		}
		return ownSetup(cmd, args)
	}
	return cmd
}
