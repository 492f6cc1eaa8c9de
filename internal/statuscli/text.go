package statuscli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/reactor"
)

// maxMoniker is in characters. A peer may send kilobytes.
const maxMoniker = 40

// page collects lines. Each is escaped whole, as peers and members choose their own names.
type page struct{ strings.Builder }

func (p *page) line(text string) { p.WriteString(safetext.Line(strings.TrimRight(text, " ")) + "\n") }

func (p *page) row(label, value string) { p.line(fmt.Sprintf("%-15s%s", label, value)) }

func (r report) writeText(out io.Writer) error {
	var p page
	p.broadcast(r.Broadcast)
	p.line("")
	p.chat(r.Chat)
	p.line("")
	p.advice(r.Advice)
	_, err := io.WriteString(out, p.String())
	return err
}

func (p *page) broadcast(b *broadcast) {
	if b == nil {
		p.row("Broadcast", "not running")
		return
	}
	p.row("Broadcast", "on")
	if b.CopiesPerTx == 0 {
		p.row("  Copies", "no tx from a peer yet")
	} else {
		p.row("  Copies", fmt.Sprintf("%.2f a tx (%s received, %s of them duplicates)", b.CopiesPerTx, count(b.Copies), count(b.Duplicates)))
	}
	p.row("  Bytes", fmt.Sprintf("%s in, %s out", humanize.Bytes(b.BytesIn), humanize.Bytes(b.BytesOut)))
	p.row("  Bytes saved", fmt.Sprintf("%s of tx gossip, estimated against flooding", humanize.Bytes(b.BytesSaved)))
	p.row("  Repairs", count(b.Repairs))
	var drops []string
	for _, reason := range slices.Sorted(maps.Keys(b.Drops)) {
		if b.Drops[reason] > 0 {
			drops = append(drops, count(b.Drops[reason])+" "+reason)
		}
	}
	p.row("  Drops", cmp.Or(strings.Join(drops, ", "), "none"))
	p.peers(b.Peers)
}

func (p *page) peers(peers []reactor.PeerStatus) {
	var capable, stock []string
	for _, peer := range peers {
		name := fmt.Sprintf("%.*s", maxMoniker, peer.Moniker)
		if peer.Private {
			name = "(private) " + name
		}
		if peer.Capable {
			capable = append(capable, "    capable  "+peer.ID+"  "+name)
		} else {
			stock = append(stock, "    stock    "+peer.ID+"  "+name)
		}
	}
	p.row("  Peers", fmt.Sprintf("%d capable, %d stock", len(capable), len(stock)))
	for _, line := range slices.Concat(capable, stock) {
		p.line(line)
	}
}

func (p *page) chat(chat *chatapi.Status) {
	if chat == nil {
		p.row("Chat", "not running")
		return
	}
	p.row("Chat", "on, "+chat.Host+" host")
	me := chat.Identity
	p.row("  Name", me.Name)
	p.row("  Address", cmp.Or(me.Address, "hidden"))
	if me.Tie.Kind == chatapi.TieNone {
		p.row("  Validator", "not tied to one")
	} else {
		p.row("  Validator", fmt.Sprintf("%s (tie: %s), power %d of %d", cmp.Or(me.Tie.Moniker, me.Tie.Validator), me.Tie.Kind, me.Tie.Power, chat.TotalPower))
	}
	p.row("  Peers", fmt.Sprint(chat.Peers))
	p.row("  Invitations", fmt.Sprint(chat.Invitations))
	p.row("  Groups", fmt.Sprint(len(chat.Groups)))
	for _, group := range chat.Groups {
		standing := string(group.State)
		if group.State == chatapi.StateMember {
			standing = fmt.Sprintf("%s, %d of %d online", group.Role, group.Online, group.Members)
		}
		p.line(fmt.Sprintf("    %s: %s, messages: %s", group.Name, standing, count(uint64(group.Messages))))
	}
}

func (p *page) advice(findings []finding) {
	if len(findings) == 0 {
		p.row("Advice", "none: no setting is hurting the node")
		return
	}
	p.line("Advice")
	for _, f := range findings {
		indent := "  "
		if f.Setting != "" {
			p.line(fmt.Sprintf("  %s: %s = %s", f.File, f.Setting, f.Value))
			indent = "    "
		}
		for _, line := range safetext.Lines(f.Problem, 0) {
			p.line(indent + line)
		}
	}
}

func count(n uint64) string { return humanize.Comma(int64(n)) }
