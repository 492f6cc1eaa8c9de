// Package statuscli is the "bloomhop status" command.
package statuscli

import "github.com/spf13/cobra"

// Command returns the "status" command.
func Command() *cobra.Command { return &cobra.Command{Use: "status", Hidden: true} }
