// Command bloomhop stands in for the cometbft binary.
package main

import "github.com/bloomhop/bloomhop/internal/cli"

func main() { cli.Main() }
