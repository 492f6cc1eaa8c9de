// Package e2e runs the example chain as real processes. Run it with
// `make e2e-sdk`.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const example = "../example/minid"

// The example's two builds: as shipped, and without its bloomhop lines.
var wiredBinary, stockBinary string

// wiring holds the lines that the stock build lacks.
var wiring []string

func TestMain(m *testing.M) {
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "minid")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeStockOverlay(dir)
	if err != nil {
		return err
	}
	// Both are named minid, since the SDK names its environment variables after the binary.
	wiredBinary, stockBinary = filepath.Join(dir, "wired", "minid"), filepath.Join(dir, "stock", "minid")
	for _, flags := range [][]string{{"-o", wiredBinary}, {"-o", stockBinary, "-overlay", overlay}} {
		if output, err := exec.Command("go", slices.Concat([]string{"build"}, flags, []string{example})...).CombinedOutput(); err != nil {
			return fmt.Errorf("go build: %w\n%s", err, output)
		}
	}
	m.Run()
	return nil
}

// writeStockOverlay writes a file for `go build -overlay` that takes every
// line that mentions bloomhop out of the example's root command.
func writeStockOverlay(dir string) (string, error) {
	root, err := filepath.Abs(filepath.Join(example, "root.go"))
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(root)
	if err != nil {
		return "", err
	}
	var stock strings.Builder
	for line := range strings.Lines(string(source)) {
		if strings.Contains(line, "bloomhop") {
			wiring = append(wiring, strings.TrimSpace(line))
		} else {
			stock.WriteString(line)
		}
	}
	stockRoot, overlay := filepath.Join(dir, "root.go"), filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(stockRoot, []byte(stock.String()), 0o600); err != nil {
		return "", err
	}
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {root: stockRoot}})
	if err != nil {
		return "", err
	}
	return overlay, os.WriteFile(overlay, replacements, 0o600)
}

func TestTheWiringIsAtMostFiveLinesAndAllInTheGuide(t *testing.T) {
	require.LessOrEqual(t, len(wiring), 5)
	linked, err := exec.Command("go", "version", "-m", stockBinary).Output()
	require.NoError(t, err)
	require.NotContains(t, string(linked), "dep\tgithub.com/bloomhop/bloomhop\t", "the example has wiring outside root.go")

	guide, err := os.ReadFile("../../../docs/cosmos-sdk.md")
	require.NoError(t, err)
	for _, line := range wiring {
		require.Contains(t, string(guide), strings.TrimSuffix(line, ","))
	}
}

func TestTheWiringLinksNoTerminalUI(t *testing.T) {
	packages, err := exec.Command("go", "list", "-deps", "..").Output()
	require.NoError(t, err)
	require.Contains(t, string(packages), "github.com/bloomhop/bloomhop/groupchat")
	require.NotContains(t, string(packages), "charmbracelet")
}
