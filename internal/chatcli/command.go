// Package chatcli is the "bloomhop chat" command. Apart from serve and
// certificate sign, each subcommand is a client of the host in --home.
package chatcli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
)

// Command returns the "chat" command. Its parent supplies the --home flag.
func Command() *cobra.Command {
	chat := parent("chat", "Chat with other operators, even when the chain is down")
	chat.Long = `Chat with other operators, even when the chain is down.

These commands talk to the chat host in --home: a running node, or "bloomhop
chat serve". GROUP is a group's name or the start of its id, and MEMBER is a
member's name, card or the start of its id.`
	chat.Example = `  bloomhop chat id                      # give this card to whoever invites you
  bloomhop chat create ops
  bloomhop chat invite ops CARD
  bloomhop chat send ops "restart at 14:00 UTC"
  bloomhop chat ui`
	chat.PersistentFlags().Bool("json", false, "print JSON")
	section := func(title string, commands ...*cobra.Command) {
		chat.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
			chat.AddCommand(command)
		}
	}
	section("Talk:", uiCommand(), sendCommand(), historyCommand(), tailCommand(), receiptsCommand(), rollCallCommand())
	section("Groups:", groupsCommand(), createCommand(), inviteCommand(), invitesCommand(), acceptCommand(), declineCommand(),
		leaveCommand(), removeCommand(), noticeCommand(), membersCommand(), treeCommand())
	section("This host:", serveCommand(), idCommand(), statusCommand(), certificateCommand(), vouchCommand())
	return chat
}

// parent returns a command that only holds others. Left to itself, cobra
// answers a mistyped subcommand with help and success.
func parent(use, short string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q: did you mean %s?", args[0], strings.Join(near, " or "))
			}
			return fmt.Errorf("unknown command %q: `%s --help` lists them", args[0], cmd.CommandPath())
		},
	}
}

// session is one run of a subcommand.
type session struct {
	*chatapi.Client
	ctx    context.Context
	home   string
	json   bool
	page   show.Page
	in     io.Reader
	out    *bufio.Writer
	errOut io.Writer
}

// leaf returns a subcommand whose arguments are checked against use: a word in
// brackets is optional, and one that ends in "..." repeats.
func leaf(use, short string, run func(s *session, args []string) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Args: checkArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			home, homeErr := cmd.Flags().GetString("home")
			asJSON, jsonErr := cmd.Flags().GetBool("json")
			if err := errors.Join(homeErr, jsonErr); err != nil {
				return err
			}
			s := &session{
				Client: chatapi.NewClient(home), ctx: cmd.Context(), home: home, json: asJSON,
				page: show.Page{Width: terminalWidth(cmd.OutOrStdout())},
				in:   cmd.InOrStdin(), out: bufio.NewWriter(cmd.OutOrStdout()), errOut: cmd.ErrOrStderr(),
			}
			if err := errors.Join(run(s, args), s.out.Flush()); err != nil {
				// The host's errors quote names that members chose.
				return errors.New(safetext.Line(err.Error()))
			}
			return nil
		},
	}
}

func checkArgs(cmd *cobra.Command, args []string) error {
	words := strings.Fields(cmd.Use)[1:]
	usage := fmt.Sprintf("the form is `%s %s`", cmd.Parent().CommandPath(), cmd.Use)
	if len(args) < len(words) && !strings.HasPrefix(words[len(args)], "[") {
		return fmt.Errorf("%s is missing: %s", strings.TrimSuffix(words[len(args)], "..."), usage)
	}
	if len(args) > len(words) && !strings.Contains(cmd.Use, "...") {
		return fmt.Errorf("%q is one argument too many: %s, with quotes around a name that has spaces", args[len(words)], usage)
	}
	return nil
}

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// terminalWidth returns 0 for a pipe or a file.
func terminalWidth(stream io.Writer) int {
	file, ok := stream.(*os.File)
	if !ok {
		return 0
	}
	width, _, _ := term.GetSize(int(file.Fd()))
	return width
}

// weigh learns the total voting power, for output that shows shares of it.
func (s *session) weigh() error {
	if s.json {
		return nil
	}
	status, err := s.Status(s.ctx)
	s.page.TotalPower = status.TotalPower
	return err
}

// report prints value as JSON, or else the lines.
func report[T any](s *session, value T, lines ...string) error {
	if !s.json {
		s.print(lines)
		return nil
	}
	encoded, err := encode(value)
	s.print([]string{string(encoded)})
	return err
}

func encode[T any](value T) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return safetext.JSON(encoded), err
}

// reportList is report for a list that may be empty, and is then [] and not null.
func reportList[T any](s *session, list []T, draw func([]T) []string, ifEmpty string) error {
	if len(list) == 0 {
		s.hint("%s", ifEmpty)
		return report(s, []T{})
	}
	return report(s, list, draw(list)...)
}

// print leaves write errors to the flush, which repeats them.
func (s *session) print(lines []string) {
	for _, line := range lines {
		_, _ = s.out.WriteString(line)
		_ = s.out.WriteByte('\n')
	}
}

// hint tells a person what to do next, apart from the output that scripts read.
func (s *session) hint(format string, args ...any) {
	if !s.json {
		s.warn(format, args...)
	}
}

func (s *session) warn(format string, args ...any) {
	_ = s.out.Flush()
	fmt.Fprintln(s.errOut, safetext.Line(fmt.Sprintf(format, args...)))
}

func groupName(group chatapi.Group) string {
	return fmt.Sprintf("[%s] %s", show.ID(group.ID), safetext.Line(group.Name))
}
