// Package simcli is the "bloomhop sim" command.
package simcli

import "github.com/spf13/cobra"

// Command returns the "sim" command.
func Command() *cobra.Command { return &cobra.Command{Use: "sim", Hidden: true} }
