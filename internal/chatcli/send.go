package chatcli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
)

func sendCommand() *cobra.Command {
	var urgent bool
	cmd := leaf("send GROUP [TEXT...]", "Send TEXT, or standard input, and print the message's id", func(s *session, args []string) error {
		// Before the text is read, so that no one types a page for a wrong group.
		group, err := s.Group(s.ctx, args[0])
		if err != nil {
			return err
		}
		text, err := s.text(args[1:])
		if err != nil {
			return err
		}
		message, err := s.Send(s.ctx, group.ID, text, urgent)
		if err != nil {
			return err
		}
		err = report(s, message, safetext.Line(message.ID))
		if group.Links == 0 && group.Members > 1 {
			s.hint("No member can be reached now. The message is on disk, and goes out when one can.")
		}
		return err
	})
	cmd.Example = `  bloomhop chat send ops "restart at 14:00 UTC"
  tail -n 20 node.log | bloomhop chat send ops --urgent
  bloomhop chat send ops -- --halt-height is set    # text that starts with a dash`
	cmd.Flags().BoolVar(&urgent, "urgent", false, "mark it urgent, which calls its readers' webhooks")
	return cmd
}

// text joins the words or, given none or "-", reads standard input.
func (s *session) text(words []string) (string, error) {
	text := strings.Join(words, " ")
	if len(words) == 0 || text == "-" {
		if file, ok := s.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
			s.hint("Type the text, and end it with Ctrl-D on a line of its own.")
		}
		// Twice the limit leaves room for the carriage returns that are dropped.
		const most = 2*chatapi.MaxText + 2
		input, err := io.ReadAll(io.LimitReader(transform.NewReader(s.in, unicode.BOMOverride(transform.Nop)), most+1))
		if err != nil {
			return "", fmt.Errorf("reading standard input: %w", err)
		}
		text = string(input)
		if len(input) <= most {
			text = strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), " \t\n")
		}
	}
	switch {
	case len(text) > chatapi.MaxText:
		return "", fmt.Errorf("the text is over the limit of %d bytes: shorten it, or send it in parts", chatapi.MaxText)
	case strings.TrimSpace(text) == "":
		return "", errors.New("the text is empty: give it as an argument or on standard input")
	}
	return text, nil
}

func receiptsCommand() *cobra.Command {
	return leaf("receipts GROUP [MESSAGE_ID]", "Show who has received a message, by default your last", func(s *session, args []string) error {
		if err := s.weigh(); err != nil {
			return err
		}
		receipts, err := s.Receipts(s.ctx, args[0], optional(args, 1))
		if err != nil {
			return err
		}
		return report(s, receipts, s.page.Receipts(receipts)...)
	})
}
