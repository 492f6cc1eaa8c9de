package chatui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
)

// job is a typed line, with what was on screen when it was typed.
type job struct {
	*chatapi.Client
	ctx     context.Context
	line    string
	command command
	arg     string
	group   chatapi.Group
	// rollCall is the id of the one on screen, which a newer one may have overtaken.
	rollCall string
	// invitation is the group id of the only invitation to this host, if there is just one.
	invitation string
}

type drawResult func(show.Page) []string

// outcome is what a job has to show.
type outcome struct {
	flash  string
	open   string // a group's id
	result drawResult
}

type finished struct {
	outcome
	err error
}

type command struct {
	name, args, help string
	// anywhere marks a command that needs no open group.
	anywhere bool
	run      func(job) (outcome, error)
}

var commands = []command{
	{name: "urgent", args: "TEXT", help: "send, and call the readers' webhooks", run: func(j job) (outcome, error) { return j.send(true) }},
	{name: "receipts", help: "who has your last message", run: job.receipts},
	{name: "ask", args: "[height=N] [hash=HASH] QUESTION", help: "open a roll call", run: job.ask},
	{name: "yes", args: "[NOTE]", help: "answer the roll call: ready", run: func(j job) (outcome, error) { return j.answer(true) }},
	{name: "no", args: "[NOTE]", help: "answer the roll call: not ready", run: func(j job) (outcome, error) { return j.answer(false) }},
	{name: "create", args: "GROUP", help: "start a group", anywhere: true, run: job.create},
	{name: "invite", args: "CARD", help: "invite a contact", run: func(j job) (outcome, error) { return j.invite(false) }},
	{name: "relay", args: "CARD", help: "invite a sentry, to forward and read nothing", run: func(j job) (outcome, error) { return j.invite(true) }},
	{name: "accept", args: "[GROUP]", help: "accept an invitation", anywhere: true, run: job.accept},
	{name: "decline", args: "[GROUP]", help: "decline an invitation", anywhere: true, run: job.decline},
	{name: "notice", args: "TEXT", help: `as a leader, pin a notice; "-" takes it down`, run: job.notice},
	{name: "vouch", args: "MEMBER VALIDATOR", help: "as a leader, say whom a member speaks for", run: job.vouch},
	{name: "remove", args: "MEMBER", help: "as a leader, remove a member", run: job.remove},
	{name: "leave", args: "GROUP", help: "leave a group", anywhere: true, run: job.leave},
	{name: "id", help: "your contact card", anywhere: true, run: job.identity},
}

var plainSend = command{run: func(j job) (outcome, error) { return j.send(false) }}

func (m *model) submit() tea.Cmd {
	line := m.input.Value()
	switch strings.TrimSpace(line) {
	case "":
		return nil
	case "/quit":
		return tea.Quit
	case "/help":
		m.input.Reset()
		m.open(helpTab)
		return nil
	}
	j, err := m.parse(line)
	if err != nil {
		m.complain(err)
		return nil
	}
	m.input.Reset()
	m.flash = ""
	var cmd tea.Cmd
	if m.queue = append(m.queue, j); len(m.queue) == 1 {
		cmd = j.start
	}
	if j.command.name == "" {
		m.open(chatTab)
		return tea.Batch(cmd, m.toNewest())
	}
	return cmd
}

func (m *model) parse(line string) (job, error) {
	j := job{Client: m.client, ctx: m.ctx, line: line, group: m.group(), command: plainSend, arg: line}
	if m.rollCall != nil {
		j.rollCall = m.rollCall.Asked.ID
	}
	if incoming := m.incoming(); len(incoming) == 1 {
		j.invitation = incoming[0].GroupID
	}
	if rest, slash := strings.CutPrefix(line, "/"); slash && strings.HasPrefix(rest, "/") {
		j.arg = rest
	} else if slash {
		name, arg, _ := strings.Cut(rest, " ")
		at := slices.IndexFunc(commands, func(c command) bool { return c.name == name })
		if at < 0 {
			return j, fmt.Errorf("there is no /%s: /help lists the commands, and // starts a message with a slash", name)
		}
		j.command, j.arg = commands[at], strings.TrimSpace(arg)
		if args := j.command.args; j.arg == "" && args != "" && !strings.HasSuffix(args, "]") {
			return j, j.usage()
		}
	}
	if j.group.ID == "" && !j.command.anywhere {
		return j, errors.New("no group is open: /create one, or /accept an invitation")
	}
	return j, nil
}

func (j job) usage() error { return fmt.Errorf("the form is /%s %s", j.command.name, j.command.args) }

func (j job) start() tea.Msg {
	result, err := j.command.run(j)
	return finished{result, err}
}

func (m *model) finish(msg finished) tea.Cmd {
	if msg.err != nil {
		// Nothing typed is lost, and nothing goes out ahead of the line that failed.
		var lines []string
		for _, j := range m.queue {
			lines = append(lines, j.line)
		}
		if m.input.Length() > 0 {
			lines = append(lines, m.input.Value())
		}
		m.queue = nil
		m.input.SetValue(strings.Join(lines, "\n"))
		m.complain(msg.err)
		return nil
	}
	m.flash, m.failed = msg.flash, false
	var cmds []tea.Cmd
	if m.queue[0].command.name != "" {
		cmds = append(cmds, m.refresh())
	}
	if m.queue = m.queue[1:]; len(m.queue) > 0 {
		cmds = append(cmds, m.queue[0].start)
	}
	if msg.open != "" {
		m.open(chatTab)
		cmds = append(cmds, m.openGroup(msg.open))
	}
	if msg.result != nil {
		m.result = msg.result
		m.open(resultTab)
	}
	return tea.Batch(cmds...)
}

func (m *model) complain(err error) { m.flash, m.failed = err.Error(), true }

func (j job) send(urgent bool) (outcome, error) {
	_, err := j.Send(j.ctx, j.group.ID, j.arg, urgent)
	return outcome{}, err
}

func (j job) receipts() (outcome, error) {
	receipts, err := j.Receipts(j.ctx, j.group.ID, j.arg)
	return outcome{result: func(page show.Page) []string { return page.Receipts(receipts) }}, err
}

func (j job) ask() (outcome, error) {
	question := chatapi.Question{Text: j.arg}
	for {
		word, rest, _ := strings.Cut(question.Text, " ")
		if height, ok := strings.CutPrefix(word, "height="); ok {
			var err error
			if question.Height, err = strconv.ParseInt(height, 10, 64); err != nil {
				return outcome{}, fmt.Errorf("the height %q is not a whole number", height)
			}
		} else if hash, ok := strings.CutPrefix(word, "hash="); ok {
			question.BinaryHash = hash
		} else {
			break
		}
		question.Text = strings.TrimSpace(rest)
	}
	_, err := j.Ask(j.ctx, j.group.ID, question)
	return outcome{flash: "Asked. Answer it yourself with /yes or /no."}, err
}

func (j job) answer(ready bool) (outcome, error) {
	if j.rollCall == "" {
		return outcome{}, errors.New("there is no roll call to answer: /ask opens one")
	}
	_, err := j.Answer(j.ctx, j.group.ID, j.rollCall, ready, j.arg)
	return outcome{}, err
}

func (j job) create() (outcome, error) {
	group, err := j.Create(j.ctx, j.arg, "")
	return outcome{flash: "Created. Ask operators for their cards, and /invite each.", open: group.ID}, err
}

func (j job) invite(relay bool) (outcome, error) {
	invitation, err := j.Invite(j.ctx, j.group.ID, j.arg, relay)
	return outcome{flash: "Invited " + invitation.To.Name}, err
}

func (j job) invited() (string, error) {
	if group := cmp.Or(j.arg, j.invitation); group != "" {
		return group, nil
	}
	return "", fmt.Errorf("name the group, as the Invites tab shows it: /%s GROUP", j.command.name)
}

func (j job) accept() (outcome, error) {
	name, err := j.invited()
	if err != nil {
		return outcome{}, err
	}
	group, err := j.Accept(j.ctx, name)
	return outcome{flash: "Accepted the invitation to " + group.Name, open: group.ID}, err
}

func (j job) decline() (outcome, error) {
	name, err := j.invited()
	if err != nil {
		return outcome{}, err
	}
	invitation, err := j.Decline(j.ctx, name)
	return outcome{flash: "Declined the invitation to " + invitation.Group}, err
}

func (j job) notice() (outcome, error) {
	if j.arg == "-" {
		j.arg = ""
	}
	_, err := j.SetNotice(j.ctx, j.group.ID, j.arg)
	return outcome{}, err
}

func (j job) vouch() (outcome, error) {
	member, validator, ok := strings.Cut(j.arg, " ")
	if !ok {
		return outcome{}, j.usage()
	}
	person, err := j.Vouch(j.ctx, j.group.ID, member, strings.TrimSpace(validator))
	return outcome{flash: "Vouched for " + person.Name}, err
}

func (j job) remove() (outcome, error) {
	person, err := j.Remove(j.ctx, j.group.ID, j.arg)
	return outcome{flash: "Removed " + person.Name}, err
}

func (j job) leave() (outcome, error) {
	group, err := j.Leave(j.ctx, j.arg)
	return outcome{flash: "Left " + group.Name}, err
}

func (j job) identity() (outcome, error) {
	identity, err := j.Identity(j.ctx)
	return outcome{result: func(page show.Page) []string { return card(page, identity) }}, err
}

func card(page show.Page, identity chatapi.Identity) []string {
	lines := safetext.Lines("Give this card to whoever invites you. `bloomhop chat id` prints it on one line.\n\n"+identity.Card+"\n", page.Width)
	return append(lines, "You appear as "+page.Person(identity.Person))
}
