// Package sdk runs a Cosmos SDK chain's node with bloomhop's broadcast and
// chat. Start with [Start], which goes in the chain's root command:
//
//	server.AddCommandsWithStartCmdOptions(rootCmd, home, newApp, appExport, server.StartCmdOptions{
//		StartCommandHandler: bloomhop.Start,
//	})
//
// One source builds with SDK v0.53 and v0.55. The operator commands are in the
// cli package, and example/minid is a complete chain.
package sdk
