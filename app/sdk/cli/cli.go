// Package cli gives a Cosmos SDK chain's binary the operator commands of
// bloomhop. Add [Command] to the root command.
//
// It is apart from the wiring in the parent package because it links the
// chat's terminal UI. A chain may leave it out: the bloomhop binary runs the
// same commands against the chain's home.
package cli

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/cosmos/cosmos-sdk/client/flags"
	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/internal/chatcli"
	"github.com/bloomhop/bloomhop/internal/statuscli"
)

// Command returns the "bloomhop" command, with "status" and "chat" under it.
// They take the node's home from the root command's --home flag.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bloomhop",
		Short: "Inspect the tx broadcast and chat with other validators",
		// In place of the root's set-up, which writes config files into the home
		// and fills any flag from the key of that name in them, such as [rpc].
		PersistentPreRunE: takeHomeFromEnvironment,
	}
	cmd.AddCommand(statuscli.Command(), chatcli.Command())
	return cmd
}

// takeHomeFromEnvironment honours the variable that the SDK names after the
// binary, such as SIMD_HOME.
func takeHomeFromEnvironment(cmd *cobra.Command, _ []string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	prefix := strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToUpper(filepath.Base(binary)))
	if home := os.Getenv(prefix + "_HOME"); home != "" && !cmd.Flags().Changed(flags.FlagHome) {
		return cmd.Flags().Set(flags.FlagHome, home)
	}
	return nil
}
