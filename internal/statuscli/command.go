// Package statuscli is the "bloomhop status" command: what a running node's
// broadcast and chat are doing, and which settings hurt them.
package statuscli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/localsock"
	"github.com/bloomhop/bloomhop/reactor"
)

const (
	reportVersion = 1
	// answerTimeout ends the wait for a node that is frozen.
	answerTimeout = 5 * time.Second
)

// report is the command's result. Broadcast and Chat are nil if they do not answer.
type report struct {
	Version   int             `json:"version"`
	Broadcast *broadcast      `json:"broadcast"`
	Chat      *chatapi.Status `json:"chat"`
	Advice    []finding       `json:"advice"`
}

type broadcast struct {
	reactor.Status
	// CopiesPerTx is 0 until a peer has sent a tx.
	CopiesPerTx float64 `json:"copies_per_tx"`
}

// Command returns the "status" command. Its parent supplies the --home flag.
func Command() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a running node's peers, copies, repairs and chat, and settings that hurt it",
		Long: `Show what the node in --home has done since it started, and name the settings in
its config.toml and bloomhop.toml that hurt it. The exit status is 1 if no node
answers; the settings are checked even then.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SilenceUsage = true
			home, err := cmd.Flags().GetString("home")
			if err != nil {
				return err
			}
			if _, err := os.ReadDir(home); err != nil {
				return fmt.Errorf("--home must name a node's home folder: %w", err)
			}
			result, unanswered := gather(cmd.Context(), home)
			write := result.writeText
			if asJSON {
				write = result.writeJSON
			}
			return errors.Join(write(cmd.OutOrStdout()), unanswered)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// gather returns all that it could learn, and an error for what it could not.
func gather(ctx context.Context, home string) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	result := report{Version: reportVersion, Advice: []finding{}}
	var seen observed
	var failures []error

	if status, err := reactor.ReadStatus(ctx, home); err == nil {
		result.Broadcast = &broadcast{Status: status}
		if status.Copies > status.Duplicates {
			result.Broadcast.CopiesPerTx = float64(status.Copies) / float64(status.Copies-status.Duplicates)
		}
		seen.poolFull = status.PoolFull > 0
	} else if !errors.Is(err, localsock.ErrNoListener) {
		failures = append(failures, err)
	}
	result.Advice = append(result.Advice, advise(home, seen)...)

	if status, err := chatapi.NewClient(home).Status(ctx); err == nil {
		result.Chat = &status
		for _, warning := range status.Warnings {
			result.Advice = append(result.Advice, finding{Problem: "Chat: " + warning})
		}
	} else if !errors.Is(err, chatapi.ErrNoHost) {
		failures = append(failures, fmt.Errorf("reading the chat's status: %w", err))
	}

	if result.Broadcast == nil && result.Chat == nil && len(failures) == 0 {
		return result, fmt.Errorf("no node with bloomhop turned on is running in %s: start it, or check --home", home)
	}
	return result, errors.Join(failures...)
}

func (r report) writeJSON(out io.Writer) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s\n", safetext.JSON(encoded))
	return err
}
