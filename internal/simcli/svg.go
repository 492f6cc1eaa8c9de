package simcli

import (
	"bytes"
	"fmt"
	"time"

	"github.com/bloomhop/bloomhop/internal/sim"
)

const (
	width, margin, top = 900.0, 40.0, 70.0
	waveColour         = "#2563eb"
	pullColour         = "#d97706"
	duplicateColour    = "#9ca3af"
)

// drawSpread draws one tx's tree: time runs to the right, and each node has a
// row, placed so that the lines of first copies do not cross.
func drawSpread(spread sim.Spread) []byte {
	arrival := map[int]time.Duration{spread.Origin: 0}
	children := map[int][]int{}
	colours := make([]string, len(spread.Hops))
	counts := map[string]int{}
	last := time.Millisecond
	for i, hop := range spread.Hops {
		colours[i] = duplicateColour
		if _, had := arrival[hop.To]; !had {
			arrival[hop.To], last = hop.At, max(last, hop.At)
			children[hop.From] = append(children[hop.From], hop.To)
			if colours[i] = waveColour; hop.Pulled {
				colours[i] = pullColour
			}
		}
		counts[colours[i]]++
	}
	rows := map[int]int{}
	var place func(node int)
	place = func(node int) {
		half := len(children[node]) / 2
		for _, child := range children[node][:half] {
			place(child)
		}
		rows[node] = len(rows)
		for _, child := range children[node][half:] {
			place(child)
		}
	}
	place(spread.Origin)
	for node := range spread.Nodes { // hostile nodes are not tracked, so their children have no path
		if _, known := arrival[node]; !known {
			for _, child := range children[node] {
				place(child)
			}
		}
	}

	height := min(max(14*float64(len(rows)), 200), 1400)
	radius := max(min(height/float64(len(rows))/3, 4), 1)
	x := func(at time.Duration) float64 { return margin + (width-2*margin)*float64(at)/float64(last) }
	y := func(node int) float64 { return top + height*(float64(rows[node])+0.5)/float64(len(rows)) }

	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %g %g" font-family="sans-serif" font-size="13">`+"\n", width, top+height+margin)
	fmt.Fprintln(&svg, `<rect width="100%" height="100%" fill="white"/>`)
	fmt.Fprintf(&svg, `<text x="%g" y="24" font-size="16">One tx reaches %d of %d nodes (simulated)</text>`+"\n", margin, len(arrival), spread.Nodes)
	for i, key := range [][2]string{{waveColour, "by wave"}, {pullColour, "by repair"}, {duplicateColour, "duplicates"}} {
		fmt.Fprintf(&svg, `<text x="%g" y="48" fill="%s">%d %s</text>`+"\n", margin+130*float64(i), key[0], counts[key[0]], key[1])
	}
	for tick := range 5 {
		at := last * time.Duration(tick) / 4
		fmt.Fprintf(&svg, `<path d="M%.1f %gv%g" stroke="#e5e7eb"/><text x="%.1f" y="%g" text-anchor="middle">%d ms</text>`+"\n",
			x(at), top, height, x(at), top+height+22, at.Milliseconds())
	}
	for _, style := range []struct{ colour, opacity string }{{duplicateColour, "0.3"}, {waveColour, "1"}, {pullColour, "1"}} {
		fmt.Fprintf(&svg, `<g stroke="%[1]s" fill="%[1]s" opacity="%s">`+"\n", style.colour, style.opacity)
		for i, hop := range spread.Hops {
			if colours[i] != style.colour {
				continue
			}
			if sent, known := arrival[hop.From]; known {
				fmt.Fprintf(&svg, `<path d="M%.1f %.1fL%.1f %.1f"/>`, x(sent), y(hop.From), x(arrival[hop.To]), y(hop.To))
			}
			if style.colour != duplicateColour {
				fmt.Fprintf(&svg, `<circle cx="%.1f" cy="%.1f" r="%.1f"/>`, x(hop.At), y(hop.To), radius)
			}
			svg.WriteByte('\n')
		}
		fmt.Fprintln(&svg, "</g>")
	}
	fmt.Fprintf(&svg, `<circle cx="%g" cy="%.1f" r="6"/>`+"\n</svg>\n", margin, y(spread.Origin))
	return svg.Bytes()
}
