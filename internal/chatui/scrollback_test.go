package chatui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

// archive is a whole history, paged as a host pages it.
type archive []chatapi.Message

func (a archive) find(cursor string) (int, bool) { return (&scrollback{messages: a}).find(cursor) }

func (a archive) page(page chatapi.Page) []chatapi.Message {
	end := len(a)
	if page.After != "" {
		from, found := a.find(page.After)
		if found {
			from++
		}
		return slices.Clone(a[from:min(end, from+page.Limit)])
	}
	if page.Before != "" {
		end, _ = a.find(page.Before)
	}
	return slices.Clone(a[max(0, end-page.Limit):end])
}

func numbered(n int) chatapi.Message {
	cursor := fmt.Sprintf("1%08d", n)
	return chatapi.Message{Cursor: cursor, Text: strings.Repeat(cursor+" ", 1+n/10%3)}
}

func drawWords(_ *chatapi.Message, message chatapi.Message) []string {
	return strings.Fields(message.Text)
}

// Whatever arrives while pages are under way, the window is a bounded run of
// the history with no gap, and its ends are where it says.
func TestTheWindowIsARunOfTheHistory(t *testing.T) {
	const height = 30
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 0))
		var all archive
		for n := range rng.IntN(3 * windowSize) {
			all = append(all, numbered(10*n))
		}
		var s scrollback
		var answer []chatapi.Message
		request := func(page chatapi.Page) { s.loading, s.arrived, answer = &page, nil, all.page(page) }
		request(newestPage)
		for range 1500 {
			switch action := rng.IntN(100); {
			case action < 25:
				if s.loading != nil {
					s.loaded(answer)
				}
			case action < 60:
				n := 10*len(all) + rng.IntN(10)
				if rng.IntN(3) == 0 {
					n = rng.IntN(n + 1)
				}
				if at, known := all.find(numbered(n).Cursor); !known {
					all = slices.Insert(all, at, numbered(n))
					s.add(numbered(n))
				}
			case action < 97:
				s.scroll(rng.IntN(600)-250, height, drawWords)
			case action == 97:
				s.anchor, s.hidden = beforeAll, 0
				request(oldestPage)
			case action == 98:
				s.anchor, s.hidden = "", 0
				request(newestPage)
			default:
				request(s.reloadPage())
			}
			if page, ok := s.wanted(); ok {
				request(page)
			}
			require.LessOrEqual(t, len(s.messages), windowSize)
			if len(s.messages) == 0 {
				continue
			}
			first, _ := all.find(s.messages[0].Cursor)
			last, _ := all.find(s.messages[len(s.messages)-1].Cursor)
			require.Equal(t, last-first+1, len(s.messages), "seed %d: a gap or a repeat", seed)
			require.True(t, !s.atStart || first == 0, "seed %d", seed)
			require.True(t, !s.atEnd || last == len(all)-1, "seed %d", seed)
		}
	}
}

func TestScrollingPassesEveryLine(t *testing.T) {
	const height = 7
	var all archive
	var lines []string
	for n := range 2*windowSize + 17 {
		all = append(all, numbered(10*n))
		lines = append(lines, drawWords(nil, all[n])...)
	}
	s := scrollback{loading: &newestPage}
	s.loaded(all.page(newestPage))
	end := len(lines)
	step := func(up int) {
		s.scroll(up, height, drawWords)
		if page, ok := s.wanted(); ok {
			s.loading = &page
			s.loaded(all.page(page))
		}
		end = max(height, min(end-up, len(lines)))
		require.Equal(t, lines[end-height:end], s.screen(height, drawWords))
	}
	for end > height {
		step(5)
	}
	for end < len(lines) {
		step(-5)
	}
	require.True(t, s.following())
}
