package chatcli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
)

func groupsCommand() *cobra.Command {
	return leaf("groups", "List this host's groups", func(s *session, _ []string) error {
		groups, err := s.Groups(s.ctx)
		if err != nil {
			return err
		}
		return reportList(s, groups, s.page.Groups, "No groups yet. Start one with `bloomhop chat create GROUP`, or look at `bloomhop chat invites`.")
	})
}

func createCommand() *cobra.Command {
	var description string
	cmd := leaf("create GROUP", "Start a group, with this host as its root", func(s *session, args []string) error {
		group, err := s.Create(s.ctx, args[0], description)
		if err != nil {
			return err
		}
		err = report(s, group, "Created "+groupName(group))
		s.hint("Ask each operator for the card that `bloomhop chat id` prints, and run `bloomhop chat invite %s CARD`.", show.ID(group.ID))
		return err
	})
	cmd.Flags().StringVar(&description, "description", "", "what those who are invited see of the group")
	return cmd
}

func inviteCommand() *cobra.Command {
	var relay bool
	cmd := leaf("invite GROUP CARD", "Invite the owner of a contact card", func(s *session, args []string) error {
		if err := s.weigh(); err != nil {
			return err
		}
		invitation, err := s.Invite(s.ctx, args[0], args[1], relay)
		if err != nil {
			return err
		}
		err = report(s, invitation, "Invited "+s.page.Person(invitation.To))
		s.hint("They join with `bloomhop chat accept %s`. Until then `bloomhop chat invites` shows where it stands.", show.ID(invitation.GroupID))
		return err
	})
	cmd.Flags().BoolVar(&relay, "relay", false, "invite it to forward messages and read none, as suits a sentry")
	return cmd
}

func invitesCommand() *cobra.Command {
	return leaf("invites", "List the open invitations to and from this host", func(s *session, _ []string) error {
		if err := s.weigh(); err != nil {
			return err
		}
		invitations, err := s.Invitations(s.ctx)
		if err != nil {
			return err
		}
		err = reportList(s, invitations, s.page.Invitations, "No open invitations. To get one, give a member the card that `bloomhop chat id` prints.")
		if slices.ContainsFunc(invitations, func(i chatapi.Invitation) bool { return !i.Outgoing }) {
			s.hint("Answer with `bloomhop chat accept GROUP` or `bloomhop chat decline GROUP`.")
		}
		return err
	})
}

func acceptCommand() *cobra.Command {
	return leaf("accept GROUP", "Accept an invitation", func(s *session, args []string) error {
		group, err := s.Accept(s.ctx, args[0])
		if err != nil {
			return err
		}
		if group.State == chatapi.StateJoining {
			err = report(s, group, "Accepted "+groupName(group))
			s.hint("No member can be reached yet. The host keeps trying, and `bloomhop chat groups` shows when it is in.")
			return err
		}
		return report(s, group, fmt.Sprintf("Joined %s as a %s, one of %s", groupName(group), group.Role, show.Count(group.Members, "member")))
	})
}

func declineCommand() *cobra.Command {
	return leaf("decline GROUP", "Decline an invitation", func(s *session, args []string) error {
		invitation, err := s.Decline(s.ctx, args[0])
		if err != nil {
			return err
		}
		return report(s, invitation, "Declined the invitation to "+safetext.Line(invitation.Group))
	})
}

func leaveCommand() *cobra.Command {
	return leaf("leave GROUP", "Leave a group; its history stays readable", func(s *session, args []string) error {
		group, err := s.Leave(s.ctx, args[0])
		if err != nil {
			return err
		}
		return report(s, group, "Left "+groupName(group))
	})
}

func removeCommand() *cobra.Command {
	return leaf("remove GROUP MEMBER", "As a leader, remove a member or withdraw an invitation", func(s *session, args []string) error {
		if err := s.weigh(); err != nil {
			return err
		}
		person, err := s.Remove(s.ctx, args[0], args[1])
		if err != nil {
			return err
		}
		return report(s, person, "Removed "+s.page.Person(person))
	})
}

func noticeCommand() *cobra.Command {
	var remove bool
	cmd := leaf("notice GROUP [TEXT...]", "Show a group's pinned notice or, as a leader, replace it", func(s *session, args []string) error {
		var group chatapi.Group
		var err error
		switch {
		case remove && len(args) > 1:
			return errors.New("give either TEXT or --clear")
		case remove:
			group, err = s.SetNotice(s.ctx, args[0], "")
		case len(args) > 1:
			var text string
			if text, err = s.text(args[1:]); err == nil {
				group, err = s.SetNotice(s.ctx, args[0], text)
			}
		default:
			group, err = s.Group(s.ctx, args[0])
		}
		if err != nil {
			return err
		}
		if group.Notice == "" {
			return report(s, group, "No notice is set.")
		}
		return report(s, group, s.page.Labelled("Notice:", group.Notice)...)
	})
	cmd.Long = cmd.Short + `. The TEXT "-" reads standard input.`
	cmd.Flags().BoolVar(&remove, "clear", false, "take the notice down")
	return cmd
}

func membersCommand() *cobra.Command {
	return memberView("members GROUP", "List members with their presence, role and voting power", show.Page.Members)
}

func treeCommand() *cobra.Command {
	return memberView("tree GROUP", "Draw the links that messages take, with fallback links marked", show.Page.Tree)
}

func memberView(use, short string, draw func(show.Page, []chatapi.Member) []string) *cobra.Command {
	return leaf(use, short, func(s *session, args []string) error {
		if err := s.weigh(); err != nil {
			return err
		}
		members, err := s.Members(s.ctx, args[0])
		if err != nil {
			return err
		}
		return reportList(s, members, func(list []chatapi.Member) []string { return draw(s.page, list) },
			"The member list has not come yet. `bloomhop chat status` shows whether the host has links.")
	})
}
