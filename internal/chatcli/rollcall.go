package chatcli

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
)

func rollCallCommand() *cobra.Command {
	cmd := parent("rollcall", "Count how much voting power is ready")
	cmd.Aliases = []string{"roll-call"}
	cmd.Long = cmd.Short + ".\n\nAnswers are signed and summed against the two-thirds line. No answer makes a node act."
	cmd.Example = `  bloomhop chat rollcall ask ops "ready for the upgrade?" --height 1200000
  bloomhop chat rollcall answer ops yes
  bloomhop chat rollcall show ops --follow`
	cmd.AddCommand(askCommand(), answerCommand(), showRollCallCommand(), listRollCallsCommand())
	return cmd
}

func askCommand() *cobra.Command {
	var question chatapi.Question
	cmd := leaf("ask GROUP QUESTION...", "Open a roll call", func(s *session, args []string) (err error) {
		if question.Text, err = s.text(args[1:]); err != nil {
			return err
		}
		call, err := s.Ask(s.ctx, args[0], question)
		if err != nil {
			return err
		}
		err = report(s, call, s.page.RollCall(call)...)
		s.hint("Everyone, you too, answers with `bloomhop chat rollcall answer %s yes` (or no).", show.ID(call.Asked.GroupID))
		return err
	})
	cmd.Flags().Int64Var(&question.Height, "height", 0, "the block height that the question is about")
	cmd.Flags().StringVar(&question.BinaryHash, "binary-hash", "", "the `HASH` of the binary that the question is about")
	return cmd
}

func answerCommand() *cobra.Command {
	var id string
	cmd := leaf("answer GROUP yes|no [NOTE...]", "Answer the latest roll call, in place of any earlier answer", func(s *session, args []string) error {
		ready, known := map[string]bool{"yes": true, "y": true, "ready": true, "no": false, "n": false, "not-ready": false}[strings.ToLower(args[1])]
		if !known {
			return fmt.Errorf("answer yes or no, not %q", args[1])
		}
		call, err := s.Answer(s.ctx, args[0], id, ready, strings.Join(args[2:], " "))
		if err != nil {
			return err
		}
		return report(s, call, s.page.RollCall(call)...)
	})
	cmd.Flags().StringVar(&id, "id", "", "answer the roll call with this `ID`, whichever is the latest")
	return cmd
}

func showRollCallCommand() *cobra.Command {
	var follow bool
	cmd := leaf("show GROUP [ID]", "Show a roll call's tally and who is missing, by default the latest", func(s *session, args []string) error {
		call, err := s.RollCall(s.ctx, args[0], optional(args, 1))
		if err != nil {
			return err
		}
		if err := report(s, call, s.page.RollCall(call)...); err != nil || !follow {
			return err
		}
		update := func() error {
			now, err := s.RollCall(s.ctx, call.Asked.GroupID, call.Asked.ID)
			if err != nil || reflect.DeepEqual(now, call) {
				return err
			}
			call = now
			return report(s, call, append([]string{""}, s.page.RollCall(call)...)...)
		}
		return s.follow(func(bool) error { return update() }, func(event chatapi.Event) error {
			if event.Message != nil && event.Message.Kind != chatapi.KindAnswer {
				return nil
			}
			return update()
		})
	})
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "print it again whenever it changes")
	return cmd
}

func listRollCallsCommand() *cobra.Command {
	return leaf("list GROUP", "List a group's roll calls, with their ids", func(s *session, args []string) error {
		if err := s.weigh(); err != nil {
			return err
		}
		questions, err := s.RollCalls(s.ctx, args[0])
		if err != nil {
			return err
		}
		return reportList(s, questions, func(questions []chatapi.Message) (lines []string) {
			for _, question := range questions {
				lines = append(lines, s.page.Message(question, idSuffix(question, true))...)
			}
			return lines
		}, "No roll calls yet. Open one with `bloomhop chat rollcall ask GROUP QUESTION`.")
	})
}
