package simcli

import (
	"errors"
	"fmt"
	"time"

	"github.com/bloomhop/bloomhop/internal/sim"
	"github.com/bloomhop/bloomhop/internal/tomlfile"
)

// linksFile is a chain builder's own topology.
type linksFile struct {
	Hidden []string `toml:"hidden"`
	Links  []struct {
		From  string   `toml:"from"`
		To    []string `toml:"to"`
		Delay string   `toml:"delay"`
	} `toml:"link"`
}

func readLinks(path string) (sim.Graph, error) {
	var file linksFile
	if err := tomlfile.Read(path, &file); err != nil {
		return sim.Graph{}, err
	}
	graph, err := file.graph()
	if err != nil {
		return graph, fmt.Errorf("%s: %w", path, err)
	}
	return graph, nil
}

func (f linksFile) graph() (sim.Graph, error) {
	var graph sim.Graph
	var names []string
	numbers := map[string]int{}
	number := func(name string) int {
		if _, known := numbers[name]; !known {
			numbers[name], names = len(names), append(names, name)
		}
		return numbers[name]
	}
	for _, name := range f.Hidden {
		number(name)
	}
	graph.Hidden = len(names)
	peers := map[int][]int{}
	linked := map[[2]int]bool{}
	for i, link := range f.Links {
		if link.From == "" || len(link.To) == 0 {
			return graph, fmt.Errorf("link %d needs both from and to", i+1)
		}
		var delay time.Duration
		if link.Delay != "" {
			var err error
			if delay, err = time.ParseDuration(link.Delay); err != nil || delay <= 0 {
				return graph, fmt.Errorf(`the link from %q has delay %q: give a time above 0, such as "40ms"`, link.From, link.Delay)
			}
		}
		for _, to := range link.To {
			a, b := number(link.From), number(to)
			if a == b {
				return graph, fmt.Errorf("%q is linked to itself", to)
			}
			// Peer lists often name a link at both of its ends.
			if pair := [2]int{min(a, b), max(a, b)}; !linked[pair] {
				linked[pair] = true
				graph.Links = append(graph.Links, sim.Link{A: a, B: b, Delay: delay})
				peers[a], peers[b] = append(peers[a], b), append(peers[b], a)
			}
		}
	}
	if len(graph.Links) == 0 {
		return graph, errors.New("there is no [[link]]")
	}
	graph.Nodes = len(names)
	reached := map[int]bool{0: true}
	for queue := []int{0}; len(queue) > 0; queue = queue[1:] {
		for _, peer := range peers[queue[0]] {
			if !reached[peer] {
				reached[peer], queue = true, append(queue, peer)
			}
		}
	}
	for i, name := range names {
		if !reached[i] {
			return graph, fmt.Errorf("no path joins %q to %q: check the spelling of their names", name, names[0])
		}
	}
	return graph, nil
}
