package show

import (
	"fmt"
	"strings"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/theme"
)

// RollCall draws a roll call in full: the tally, each answer, and who is missing.
func (p Page) RollCall(call chatapi.RollCall) []string {
	p.TotalPower = call.Total
	lines := append(p.Message(call.Asked, " ("+safetext.Line(call.Asked.ID)+")"), "")
	lines = append(lines, p.Tally(call)...)
	if call.Total > 0 {
		silent := call.Total - sum(call.Ready) - sum(call.NotReady)
		lines = append(lines, "")
		lines = append(lines, p.table([]string{"", "PROVEN", "VOUCHED", "TOGETHER"}, [][]string{
			{"ready", p.power(call.Ready.Proven), p.power(call.Ready.Vouched), p.power(sum(call.Ready))},
			{"not ready", p.power(call.NotReady.Proven), p.power(call.NotReady.Vouched), p.power(sum(call.NotReady))},
			{"no answer", "", "", p.power(silent)},
			{"needed", "", "", fmt.Sprintf("%d of %d", call.Needed, call.Total)},
		})...)
	}
	if len(call.Answers) > 0 {
		lines = append(lines, "", "Answers:")
	}
	for _, answer := range call.Answers {
		label := "  " + readiness(answer.Ready) + " " + p.Person(answer.Member)
		if answer.Note == "" {
			lines = append(lines, p.Cut(label))
		} else {
			lines = append(lines, p.Labelled(label+":", answer.Note)...)
		}
	}
	if len(call.MissingValidators) > 0 {
		lines = append(lines, "", p.Cut("Validators with no answer:"))
	}
	for _, validator := range call.MissingValidators {
		lines = append(lines, p.Cut("  "+p.power(validator.Power)+" "+validatorName(validator.Address, validator.Moniker)))
	}
	if len(call.Missing) > 0 {
		lines = append(append(lines, "", p.Cut("Members with no answer:")), p.people(call.Missing)...)
	}
	return lines
}

// Tally draws the bar with the two-thirds line, and says on which side the answers are.
func (p Page) Tally(call chatapi.RollCall) []string {
	p.TotalPower = call.Total
	if call.Total <= 0 {
		ready := 0
		for _, answer := range call.Answers {
			if answer.Ready {
				ready++
			}
		}
		return safetext.Wrap(fmt.Sprintf("%d ready, %d not ready, %d yet to answer. This host knows no validator set, so it cannot sum power.",
			ready, len(call.Answers)-ready, len(call.Missing)), p.Width)
	}
	style, verdict := theme.Strong, fmt.Sprintf("Short of two thirds by %s.", p.power(call.Needed-sum(call.Ready)))
	switch {
	case call.Ready.Proven >= call.Needed:
		style, verdict = theme.Good, "Over two thirds, by proof."
	case sum(call.Ready) >= call.Needed:
		style, verdict = theme.Caution, "Over two thirds only with vouched power."
	}
	lines := []string{p.bar(call)}
	for _, line := range safetext.Wrap(fmt.Sprintf("Ready: %s proven + %s vouched. %s", p.Share(call.Ready.Proven), p.Share(call.Ready.Vouched), verdict), p.Width) {
		lines = append(lines, style.Render(line))
	}
	return lines
}

// bar fills from the left with ready power and from the right with power that is
// not. It passes the line exactly when the tally does.
func (p Page) bar(call chatapi.RollCall) string {
	third := 15
	if p.Width > 0 {
		third = min(third, max(1, (p.Width-1)/3))
	}
	cells, line := 3*third, 2*third
	reach := func(power int64) int {
		if power >= call.Needed {
			return max(line+1, scale(power, cells, call.Total))
		}
		return min(line, scale(power, cells, call.Total))
	}
	proven, ready, notReady := reach(call.Ready.Proven), reach(sum(call.Ready)), scale(sum(call.NotReady), cells, call.Total)
	var bar strings.Builder
	for cell := range cells {
		if cell == line {
			bar.WriteString("┃")
		}
		switch {
		case cell < proven:
			bar.WriteString(theme.Good.Render("█"))
		case cell < ready:
			bar.WriteString(theme.Caution.Render("▒"))
		case cell >= cells-notReady:
			bar.WriteString(theme.Bad.Render("x"))
		default:
			bar.WriteString(theme.Faint.Render("·"))
		}
	}
	return bar.String()
}

func sum(power chatapi.Power) int64 { return power.Proven + power.Vouched }
