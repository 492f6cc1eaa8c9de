// Command minid is a small Cosmos SDK chain, with accounts, bank transfers and
// staking, that runs bloomhop. Its wiring is in root.go.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	servercmd "github.com/cosmos/cosmos-sdk/server/cmd"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	home := filepath.Join(userHome, ".minid")
	root, err := newRootCmd(home)
	if err != nil {
		return err
	}
	return servercmd.Execute(root, "MINID", home)
}
