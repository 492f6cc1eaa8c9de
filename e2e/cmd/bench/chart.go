package main

import (
	"fmt"
	"html"
	"strings"
)

// chart is groups of horizontal bars, a bar a system, with whiskers for the spread.
type chart struct {
	file, title string
	metric      metric
	groups      []group
}

type group struct{ label, suite, benchCase string }

func acrossTopologies(benchCase string) []group {
	return []group{{"degree 8", "degree8", benchCase}, {"full mesh", "mesh", benchCase}, {"sentries", "sentries", benchCase}}
}

var charts = []chart{
	{"message-bytes.svg", "Message bytes a node over tx size, 250 B at 100 tx/s (lower is better)", messageBytes, acrossTopologies(caseSmall)},
	{"latency.svg", "Median ms to a node's mempool, 250 B at 40 tx/s (lower is better)", p50, acrossTopologies(caseLight)},
	{"cpu.svg", "A node's CPU a tx in µs, blocks stopped (lower is better)", cpuPerTx, []group{{"100 tx/s", "cpu", caseSmall}, {"400 tx/s", "cpu", caseBusy}}},
	{"upload.svg", "Highest delivered tx/s, upload capped at 500 KB/s (higher is better)", txsPerSecond,
		[]group{{"every origin", "upload", caseAllOrigin}, {"one origin", "upload", caseOneOrigin}}},
}

func (c chart) draw(all samples) string {
	const (
		width, barsLeft, barsWidth = 680, 180, 440
		top, rowHeight, groupGap   = 44, 20, 12
	)
	figure := func(g group, sys system) spread {
		return all.spread(key{mainRelease, g.suite, g.benchCase, sys.name}, c.metric)
	}
	var longest float64
	for _, g := range c.groups {
		for _, sys := range peers {
			longest = max(longest, figure(g, sys).most)
		}
	}
	x := func(v float64) float64 { return barsLeft + barsWidth*v/longest }

	var body strings.Builder
	y := top
	for _, g := range c.groups {
		fmt.Fprintf(&body, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y+13, html.EscapeString(g.label))
		for _, sys := range peers {
			s := figure(g, sys)
			if s.most == 0 {
				continue
			}
			colour := "#aab2bd"
			if sys.name == bloomhop.name {
				colour = "#1f77d0"
			}
			fmt.Fprintf(&body, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y+13, html.EscapeString(sys.name))
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/>`, barsLeft, y, x(s.median)-barsLeft, colour)
			fmt.Fprintf(&body, `<path d="M%.1f %dv8m0 -4H%.1fm0 -4v8" stroke="#222" fill="none"/>`, x(s.least), y+4, x(s.most))
			fmt.Fprintf(&body, `<text x="%.1f" y="%d">%s</text>`+"\n", x(s.most)+6, y+13, number(s.median))
			y += rowHeight
		}
		y += groupGap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" role="img">
<title>%[3]s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="24" font-size="15">%[3]s</text>
%s</svg>
`, width, y, html.EscapeString(c.title), body.String())
}
