// Package cli gives a Cosmos SDK chain's binary the operator commands of
// bloomhop. Add [Command] to the root command.
//
// It is apart from the wiring in the parent package because it links the
// chat's terminal UI. A chain may leave it out: the bloomhop binary runs the
// same commands against the chain's home.
package cli

import (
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
	}
	cmd.AddCommand(statuscli.Command(), chatcli.Command())
	return cmd
}
