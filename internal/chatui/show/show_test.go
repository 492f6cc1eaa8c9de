package show_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
)

func TestNoFieldReachesTheTerminalRaw(t *testing.T) {
	text := "\x1b[2J\r\u009b\u202e" + strings.Repeat("宽 ", 30) + "\nforged"
	person := chatapi.Person{ID: text, Name: text, Tie: chatapi.Tie{Kind: chatapi.TieVouched, Validator: text, Moniker: text, VouchedBy: text}}
	people := []chatapi.Person{person}
	message := chatapi.Message{ID: text, Author: person, Text: text, BinaryHash: text}
	members := []chatapi.Member{{Person: person, Online: true}, {Person: person}}
	for _, width := range []int{0, 20, 41, 80} {
		page := show.Page{Width: width, TotalPower: 10}
		lines := slices.Concat(
			page.Message(message, ""),
			page.Members(members),
			page.Tree(members),
			page.Groups([]chatapi.Group{{ID: text, Name: text}}),
			page.Invitations([]chatapi.Invitation{{GroupID: text, Group: text, Description: text, From: person}, {To: person, Outgoing: true}}),
			page.Receipts(chatapi.Receipts{Message: message, Received: people, Missing: people}),
			page.RollCall(chatapi.RollCall{
				Asked: message, Total: 10, Needed: 7, Missing: people,
				Answers:           []chatapi.Answer{{Member: person, Note: text}, {Member: person}},
				MissingValidators: []chatapi.Validator{{Address: text, Moniker: text}},
			}),
		)
		for _, line := range lines {
			require.False(t, strings.ContainsFunc(line, unicode.IsControl) || strings.Contains(line, "\u202e"), "%q", line)
			require.False(t, strings.HasPrefix(line, "forged") || strings.HasPrefix(line, "宽"), "%q", line)
			if width > 0 {
				require.LessOrEqual(t, ansi.StringWidth(line), width, "%q", line)
			}
		}
	}
}

func TestTallyAtTheLine(t *testing.T) {
	const total = math.MaxInt64 / 8 / 3 * 3 // CometBFT's limit
	const needed = total/3*2 + 1
	tally := func(ready chatapi.Power) string {
		return strings.Join(show.Page{}.Tally(chatapi.RollCall{Ready: ready, Total: total, Needed: needed}), "\n")
	}
	require.Regexp(t, `█┃·+\n.*66.6% proven.*Short of two thirds by 1 \(<0.1%\)`, tally(chatapi.Power{Proven: needed - 1}))
	require.Regexp(t, `█┃▒·+\n.*only with vouched power`, tally(chatapi.Power{Proven: needed - 1, Vouched: 1}))
	require.Regexp(t, `█┃█·+\n.*by proof`, tally(chatapi.Power{Proven: needed}))
}

func member(id, parent string, role chatapi.Role) chatapi.Member {
	return chatapi.Member{Person: chatapi.Person{ID: id, Name: id}, Parent: parent, Role: role, Online: true}
}

func TestTree(t *testing.T) {
	members := []chatapi.Member{
		member("a", "", chatapi.RoleRoot), member("b", "", chatapi.RoleLeader), member("c", "b", chatapi.RoleLeader),
		member("d", "c", chatapi.RoleMember), member("e", "b", chatapi.RoleRelay),
		member("x", "y", chatapi.RoleMember), member("y", "x", chatapi.RoleMember),
	}
	members[0].Online, members[2].Fallback = false, true
	require.Equal(t, `[b] (leader, acting root) b
├╌╌ fallback [c] (leader) c
│   └── [d] (member) d
└── [e] (relay) e
[x] (member, acting root) x
└── [y] (member) y

Offline:
  [a] a

A fallback link goes to a member other than the inviter.`, strings.Join(show.Page{}.Tree(members), "\n"))
}

func TestAValidatorIsCountedOnce(t *testing.T) {
	var members []chatapi.Member
	for _, kind := range []chatapi.TieKind{chatapi.TieVouched, chatapi.TieChain, chatapi.TieCertificate, chatapi.TieVouched} {
		members = append(members, chatapi.Member{Online: true, Person: chatapi.Person{Tie: chatapi.Tie{Kind: kind, Validator: "A", Power: 3}}})
	}
	require.Equal(t, "4 of 4 online, with 30.0% of the power proven and 0.0% vouched", show.Page{TotalPower: 10}.Attendance(members))
}
