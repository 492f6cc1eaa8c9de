package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cometbft/cometbft/crypto"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/store"
	pb "github.com/bloomhop/bloomhop/proto/bloomhop/groupchat/v1"
)

const listedRollCalls = 100

func (h *Host) rollCalls(g *core.Group, _ chatapi.Request) ([]chatapi.Message, error) {
	list := h.page(g, h.store.Before(g.ID(), store.RollCalls, store.End), listedRollCalls)
	slices.Reverse(list)
	return list, nil
}

func (h *Host) findRollCall(g *core.Group, id string) (asked chatapi.Message, at store.Cursor, err error) {
	if id == "" {
		latest := h.page(g, h.store.Before(g.ID(), store.RollCalls, store.End), 1)
		if len(latest) == 0 {
			return asked, at, errors.New("the group has had no roll call: open one first")
		}
		id = latest[0].ID
	}
	seat, stored, err := findMessage(g, id)
	if err != nil {
		return asked, at, err
	}
	switch asked = h.message(g, seat, stored); {
	case asked.Kind != chatapi.KindRollCall:
		err = fmt.Errorf("message %s is not a roll call", id)
	case asked.Unreadable:
		err = errors.New("this host holds no key to read that roll call")
	}
	return asked, store.CursorOf(seat, stored), err
}

func (h *Host) ask(g *core.Group, request chatapi.Request) (chatapi.RollCall, error) {
	question := request.Question
	if strings.TrimSpace(question.Text) == "" || question.Height < 0 {
		return chatapi.RollCall{}, errors.New("a roll call needs a question, and its height cannot be negative")
	}
	asked, err := h.write(g, pb.Kind_KIND_ROLL_CALL, &pb.Content{Text: question.Text, Urgent: true, Height: question.Height, BinaryHash: question.BinaryHash})
	if err != nil {
		return chatapi.RollCall{}, err
	}
	return h.rollCall(g, chatapi.Request{Message: asked.ID})
}

func (h *Host) answer(g *core.Group, request chatapi.Request) (chatapi.RollCall, error) {
	asked, at, err := h.findRollCall(g, request.Message)
	if err != nil {
		return chatapi.RollCall{}, err
	}
	content := &pb.Content{Text: request.Text, Ready: request.Ready, RollCall: &pb.Mark{Seat: uint64(at.Seat()), Seq: at.Seq()}}
	if _, err := h.write(g, pb.Kind_KIND_ANSWER, content); err != nil {
		return chatapi.RollCall{}, err
	}
	return h.rollCall(g, chatapi.Request{Message: asked.ID})
}

// rollCall tallies the answers of those who are members now.
func (h *Host) rollCall(g *core.Group, request chatapi.Request) (chatapi.RollCall, error) {
	asked, at, err := h.findRollCall(g, request.Message)
	if err != nil {
		return chatapi.RollCall{}, err
	}
	latest := map[string]chatapi.Message{}
	for answer := range h.messages(g, h.store.After(g.ID(), store.Answers, at)) {
		if answer.RollCall == asked.ID {
			latest[answer.Author.ID] = answer
		}
	}
	call := chatapi.RollCall{Asked: asked, Answers: []chatapi.Answer{}, Missing: []chatapi.Person{}}
	var answers []chatapi.Message
	for _, member := range g.Members() {
		person := h.ties.person(g.Roster(), member.Seat)
		if answer, ok := latest[person.ID]; ok {
			answer.Author = person
			answers = append(answers, answer)
			call.Answers = append(call.Answers, chatapi.Answer{Member: person, Ready: answer.Ready, Note: answer.Text, Time: answer.Time})
		} else if !member.Relay {
			call.Missing = append(call.Missing, person)
		}
	}
	h.ties.sumPower(&call, answers)
	return call, nil
}

// sumPower counts each validator once. Of several members who speak for it,
// proof goes before trust, and then the latest answer holds.
func (t *ties) sumPower(call *chatapi.RollCall, answers []chatapi.Message) {
	voice := map[string]chatapi.Message{}
	for _, answer := range answers {
		tie := answer.Author.Tie
		other, ok := voice[tie.Validator]
		if proven := other.Author.Tie.Kind.Proven(); !ok || tie.Kind.Proven() && !proven || tie.Kind.Proven() == proven && answer.Cursor > other.Cursor {
			voice[tie.Validator] = answer
		}
	}
	call.MissingValidators = []chatapi.Validator{}
	for _, validator := range t.validators {
		address := crypto.Address(validator.Address).String()
		answer, ok := voice[address]
		side := &call.NotReady
		if answer.Ready {
			side = &call.Ready
		}
		switch {
		case !ok:
			call.MissingValidators = append(call.MissingValidators, chatapi.Validator{Address: address, Moniker: validator.Moniker, Power: validator.Power})
		case answer.Author.Tie.Kind.Proven():
			side.Proven += validator.Power
		default:
			side.Vouched += validator.Power
		}
	}
	if call.Total = t.totalPower; call.Total > 0 {
		call.Needed = call.Total*2/3 + 1
	}
}
