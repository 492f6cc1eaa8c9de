package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The releases that the pages have tables for.
const (
	mainRelease = "v0.40.1"
	oldRelease  = "v0.38.27"
)

var (
	pages          = []string{"benchmarks.md", "rollout.md"}
	topologySuites = []string{"degree8", "mesh", "sentries"}
)

// generated matches the part of a page that render owns.
var generated = regexp.MustCompile(`(?s)<!-- bench: ([a-z0-9-]+) -->\n.*?<!-- end -->`)

// render fills the marked parts of the pages, and draws the charts.
func render(all samples, docs string) error {
	parts := all.parts()
	for _, page := range pages {
		path := filepath.Join(docs, page)
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		filled := generated.ReplaceAllStringFunc(string(text), func(old string) string {
			name := generated.FindStringSubmatch(old)[1]
			if _, ok := parts[name]; !ok {
				err = fmt.Errorf("%s: no table %q", path, name)
			}
			return fmt.Sprintf("<!-- bench: %s -->\n%s<!-- end -->", name, parts[name])
		})
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(filled), 0o644); err != nil {
			return err
		}
	}
	for _, c := range charts {
		if err := os.WriteFile(filepath.Join(docs, "benchmarks", c.file), []byte(c.draw(all)), 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (all samples) parts() map[string]string {
	return map[string]string{
		"targets":       all.targetTable(),
		"runs":          all.runsTable(),
		"message-bytes": all.byCase(peers, messageBytes, topologySuites...),
		"copies":        all.byCase(peers, copies, topologySuites...),
		"reached":       all.byCase(peers, reached, topologySuites...),
		"tcp-bytes":     all.byCase(peers, tcpBytes, topologySuites...),
		"p50":           all.byCase(peers, p50, topologySuites...),
		"p99":           all.byCase(peers, p99, topologySuites...),
		"cpu":           all.byCase(peers, cpuPerTx, "cpu"),
		"rates":         all.byCase(peers, txsPerSecond, "throughput", "upload"),
		"waits":         all.byCase(pair, seconds, "waits"),
		"whole-node":    all.bySystem(mainRelease, "blocks", peers, messageBytes, blockParts, votes, tcpBytes),
		"old-release":   all.bySystem(oldRelease, "degree8", pair, copies, messageBytes, tcpBytes, reached, p50, p99),
		"adoption":      all.adoptionTable(),
	}
}

var headings = map[metric]string{
	copies: "copies", messageBytes: "tx gossip ×", blockParts: "block parts ×", votes: "votes ×", tcpBytes: "all TCP ×",
	reached: "in every mempool %", p50: "p50 ms", p99: "p99 ms",
}

// number keeps three significant digits, and all of a whole part.
func number(v float64) string {
	decimals := 0
	if v != 0 {
		decimals = min(3, max(0, 2-int(math.Floor(math.Log10(math.Abs(v))))))
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

func (s spread) String() string {
	switch {
	case s.runs == 0:
		return ""
	case number(s.least) == number(s.most):
		return number(s.median)
	}
	return fmt.Sprintf("%s (%s–%s)", number(s.median), number(s.least), number(s.most))
}

func markdown(header []string, rows [][]string) string {
	var text strings.Builder
	for _, row := range append([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows...) {
		fmt.Fprintf(&text, "| %s |\n", strings.Join(row, " | "))
	}
	return text.String()
}

// byCase has a row for each case that gave the metric, and a column a system.
func (all samples) byCase(columns []system, m metric, suiteNames ...string) string {
	var rows [][]string
	for _, s := range suites {
		for _, c := range s.cases {
			var cells []string
			for _, sys := range columns {
				cells = append(cells, all.spread(key{mainRelease, s.name, c.name, sys.name}, m).String())
			}
			if slices.Contains(suiteNames, s.name) && strings.Join(cells, "") != "" {
				rows = append(rows, append([]string{s.name, c.name}, cells...))
			}
		}
	}
	return markdown(append([]string{"suite", "case"}, names(columns)...), rows)
}

// bySystem shows caseSmall of one suite, with a column a metric.
func (all samples) bySystem(release, suite string, systems []system, columns ...metric) string {
	header := []string{"system"}
	for _, m := range columns {
		header = append(header, headings[m])
	}
	var rows [][]string
	for _, sys := range systems {
		row := []string{sys.name}
		for _, m := range columns {
			row = append(row, all.spread(key{release, suite, caseSmall, sys.name}, m).String())
		}
		rows = append(rows, row)
	}
	return markdown(header, rows)
}

func (all samples) adoptionTable() string {
	figure := func(sys system, m metric) spread {
		return all.spread(key{mainRelease, "adoption", caseSmall, sys.name}, m)
	}
	var rows [][]string
	for _, sys := range slices.Concat([]system{flood}, adoption, []system{bloomhop}) {
		if gossip, stock := figure(sys, messageBytes), figure(flood, messageBytes); gossip.runs > 0 && stock.runs > 0 {
			rows = append(rows, []string{
				fmt.Sprintf("%.0f%%", 100*(1-sys.stockShare)), figure(sys, copies).String(), gossip.String(),
				fmt.Sprintf("%.0f%%", 100*(1-gossip.median/stock.median)), figure(sys, reached).String(),
			})
		}
	}
	return markdown([]string{"nodes on bloomhop", headings[copies], headings[messageBytes], "tx gossip saved", headings[reached]}, rows)
}

// runsTable says how many runs stand behind each suite's figures, and where.
func (all samples) runsTable() string {
	var rows [][]string
	for _, release := range []string{mainRelease, oldRelease} {
		for _, s := range suites {
			runs, machines := map[key]int{}, map[string]bool{}
			for _, sample := range all {
				if sample.CometBFT == release && sample.Suite == s.name {
					runs[sample.key]++
					machines[sample.Machine] = true
				}
			}
			var counts []string
			for _, sys := range s.systems {
				if n := runs[key{release, s.name, s.cases[0].name, sys.name}]; n > 0 {
					counts = append(counts, fmt.Sprintf("%s: %d", sys, n))
				}
			}
			if len(counts) > 0 {
				rows = append(rows, []string{s.name, release, strings.Join(counts, ", "), strings.Join(slices.Sorted(maps.Keys(machines)), "; ")})
			}
		}
	}
	return markdown([]string{"suite", "CometBFT", "runs", "machine"}, rows)
}
