package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheREADMEShowsThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	require.NoError(t, err)
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)

	_, block, found := strings.Cut(string(readme), "```go main.go\n")
	require.True(t, found, "README.md has no main.go block")
	block, _, _ = strings.Cut(block, "```")
	_, program, _ := strings.Cut(string(source), "\n") // without the package comment
	require.Equal(t, program, block)
}
