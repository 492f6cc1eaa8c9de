// Package chatcli is the "bloomhop chat" command.
package chatcli

import "github.com/spf13/cobra"

// Command returns the "chat" command.
func Command() *cobra.Command { return &cobra.Command{Use: "chat", Hidden: true} }
