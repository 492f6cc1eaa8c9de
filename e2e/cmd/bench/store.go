package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

const storeVersion = 1

type metric string

const (
	copies         metric = "copies"
	messageBytes   metric = "message_bytes"
	tcpBytes       metric = "tcp_bytes"
	blockParts     metric = "block_parts"
	votes          metric = "votes"
	reached        metric = "reached_percent"
	p50            metric = "p50_ms"
	p99            metric = "p99_ms"
	cpuPerTx       metric = "cpu_us"
	cores          metric = "cores"
	txsPerSecond   metric = "txs_per_second"
	bytesPerSecond metric = "bytes_per_second"
	seconds        metric = "seconds"
)

type values map[metric]float64

func (v values) String() string {
	var parts []string
	for _, m := range slices.Sorted(maps.Keys(v)) {
		parts = append(parts, fmt.Sprintf("%s=%.4g", m, v[m]))
	}
	return strings.Join(parts, " ")
}

// key names what a sample measures.
type key struct {
	CometBFT string `json:"cometbft"`
	Suite    string `json:"suite"`
	Case     string `json:"case"`
	System   string `json:"system"`
}

// sample is one line of results.jsonl.
type sample struct {
	Version int `json:"version"`
	key
	Machine string `json:"machine"`
	Values  values `json:"values"`
}

type samples []sample

// spread sums up the runs of one case.
type spread struct {
	median, least, most float64
	runs                int
}

func (all samples) spread(k key, m metric) spread {
	var runs []float64
	for _, s := range all {
		if value, ok := s.Values[m]; ok && s.key == k {
			runs = append(runs, value)
		}
	}
	n := len(runs)
	if n == 0 {
		return spread{}
	}
	slices.Sort(runs)
	return spread{(runs[n/2] + runs[(n-1)/2]) / 2, runs[0], runs[n-1], n}
}

// store saves after every sample, so that an interrupted run keeps its results.
type store struct {
	path    string
	samples samples
	// stale holds the keys whose samples the next put replaces.
	stale map[key]bool
}

func openStore(path string, add bool) (*store, error) {
	st := &store{path: path, stale: map[key]bool{}}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return st, os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(text) {
		var s sample
		if err := json.Unmarshal(line, &s); err != nil || s.Version != storeVersion {
			return nil, fmt.Errorf("%s:%d: not a sample of version %d", path, len(st.samples)+1, storeVersion)
		}
		st.samples, st.stale[s.key] = append(st.samples, s), !add
	}
	return st, nil
}

// kept counts the samples of k that the next put leaves.
func (st *store) kept(k key) (n int) {
	for _, s := range st.samples {
		if s.key == k && !st.stale[k] {
			n++
		}
	}
	return n
}

func (st *store) put(k key, measured values) error {
	if st.stale[k] {
		st.samples, st.stale[k] = slices.DeleteFunc(st.samples, func(s sample) bool { return s.key == k }), false
	}
	for m, value := range measured {
		measured[m] = math.Round(value*1e4) / 1e4
	}
	st.samples = append(st.samples, sample{storeVersion, k, machine(), measured})
	var text bytes.Buffer
	for _, s := range st.samples {
		if err := json.NewEncoder(&text).Encode(s); err != nil {
			return err
		}
	}
	return os.WriteFile(st.path, text.Bytes(), 0o644)
}

func machine() string {
	model := runtime.GOARCH
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 && cpus[0].ModelName != "" {
			model = cpus[0].ModelName
		}
	}
	return fmt.Sprintf("%d cores of %s, %s, %s", runtime.NumCPU(), model, runtime.GOOS, runtime.Version())
}

// cometBFTRelease is the one that this command was built on, as the node was.
func cometBFTRelease() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == "github.com/cometbft/cometbft" {
				return dep.Version
			}
		}
	}
	return "unknown"
}
