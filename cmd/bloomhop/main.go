// Command bloomhop stands in for the cometbft binary.
package main

func main() {}
