package chatcli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/cometbft/cometbft/libs/log"
	"github.com/spf13/cobra"

	"github.com/bloomhop/bloomhop/app"
	"github.com/bloomhop/bloomhop/groupchat"
	"github.com/bloomhop/bloomhop/internal/chatui"
	"github.com/bloomhop/bloomhop/internal/chatui/safetext"
	"github.com/bloomhop/bloomhop/internal/chatui/show"
)

func serveCommand() *cobra.Command {
	var (
		host  groupchat.Standalone
		flags groupchat.Config
		level string
	)
	cmd := leaf("serve", "Run a chat host with no node", func(s *session, _ []string) error {
		settings, err := app.LoadSettings(s.home)
		if err != nil {
			return err
		}
		allowed, err := log.AllowLevel(level)
		if err != nil {
			return fmt.Errorf("--log_level: %w", err)
		}
		host.Home, host.Config = s.home, settings.Chat
		host.Config.Name = cmp.Or(flags.Name, host.Config.Name)
		host.Config.Advertise = cmp.Or(flags.Advertise, host.Config.Advertise)
		host.Config.Peers = append(host.Config.Peers, flags.Peers...)
		host.Logger = log.NewFilter(log.NewTMLogger(log.NewSyncWriter(s.errOut)), allowed)
		host.Ready = func(card string) {
			_ = report(s, map[string]string{"card": card}, card)
			_ = s.out.Flush()
			s.hint("The chat host is running, and that is its contact card. In another terminal: bloomhop chat ui --home %s", s.home)
		}
		ctx, stop := signal.NotifyContext(s.ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		return groupchat.Serve(ctx, host)
	})
	cmd.Long = `Run a chat host with no node, until it is interrupted.

It creates its key and store in --home on first use. In a stopped node's home it
goes on with that node's key, groups and last validator set. The flags override
the [chat] table of config/bloomhop.toml.`
	cmd.Example = "  bloomhop chat serve --home ~/.chat --listen 0.0.0.0:26680 --advertise chat.example.com:26680 --name alice"
	cmd.Flags().StringVar(&host.Listen, "listen", "", "`HOST:PORT` to take links on; without it the host only dials, and shows no address")
	cmd.Flags().StringVar(&flags.Advertise, "advertise", "", "`HOST:PORT` that members dial, if it is not the one in --listen")
	cmd.Flags().StringVar(&flags.Name, "name", "", "the name that other members see")
	cmd.Flags().StringArrayVar(&flags.Peers, "peer", nil, "contact `CARD` of a host to stay linked to; may be repeated")
	cmd.Flags().StringVar(&host.RPC, "rpc", "", "`URL` of a node's RPC to read voting power from")
	cmd.Flags().StringVar(&level, "log_level", "error", "debug, info, error or none")
	return cmd
}

func uiCommand() *cobra.Command {
	return leaf("ui [GROUP]", "Open the full-screen chat", func(s *session, args []string) error {
		if s.json || s.page.Width == 0 {
			return errors.New("the full-screen chat needs a terminal: scripts can use `bloomhop chat tail --json` and `bloomhop chat send`")
		}
		return chatui.Run(s.ctx, s.Client, optional(args, 0))
	})
}

func idCommand() *cobra.Command {
	var chainTag bool
	cmd := leaf("id", "Print this host's contact card", func(s *session, _ []string) error {
		identity, err := s.Identity(s.ctx)
		if err != nil {
			return err
		}
		if chainTag {
			return report(s, identity, safetext.Line(identity.ChainTag))
		}
		return report(s, identity, safetext.Line(identity.Card))
	})
	cmd.Flags().BoolVar(&chainTag, "chain-tag", false, "print the tag that ties this host to a validator once it stands in its on-chain description")
	return cmd
}

func statusCommand() *cobra.Command {
	return leaf("status", "Show this host's identity, links and warnings", func(s *session, _ []string) error {
		status, err := s.Status(s.ctx)
		if err != nil {
			return err
		}
		s.page.TotalPower = status.TotalPower
		lines := append(s.page.Identity(status.Identity),
			fmt.Sprintf("Host:      %s, linked to %s", status.Host, show.Count(status.Peers, "chat peer")),
			fmt.Sprintf("Groups:    %d, and %s", len(status.Groups), show.Count(status.Invitations, "open invitation")),
			fmt.Sprintf("Power:     %d, in %s", status.TotalPower, show.Count(status.Validators, "validator")),
			fmt.Sprintf("Received:  %s in %d copies", show.Count(int(status.Counters.Fresh), "message"), status.Counters.Copies),
		)
		for _, warning := range status.Warnings {
			lines = append(lines, s.page.Labelled("Warning:  ", warning)...)
		}
		return report(s, status, lines...)
	})
}

func certificateCommand() *cobra.Command {
	var keyFile string
	sign := leaf("sign CARD", "Sign, offline, that a card's owner speaks for this validator", func(s *session, args []string) error {
		certificate, err := groupchat.Certify(cmp.Or(keyFile, filepath.Join(s.home, "config", "priv_validator_key.json")), args[0])
		if err != nil {
			return err
		}
		err = report(s, map[string]string{"certificate": certificate}, certificate)
		s.hint("On the card's host, run `bloomhop chat certificate set` with that line.")
		return err
	})
	sign.Flags().StringVar(&keyFile, "key", "", "the validator's key `FILE` (default: config/priv_validator_key.json in --home)")

	set := leaf("set [CERTIFICATE]", "Tie this host to a validator, with a certificate given here or on standard input", func(s *session, args []string) error {
		certificate, err := s.text(args)
		if err != nil {
			return err
		}
		identity, err := s.SetCertificate(s.ctx, certificate)
		if err != nil {
			return err
		}
		if err := s.weigh(); err != nil {
			return err
		}
		return report(s, identity, "You now appear as "+s.page.Person(identity.Person))
	})

	cmd := parent("certificate", "Prove with a consensus key which validator you speak for")
	cmd.Example = `  bloomhop chat certificate sign "$(bloomhop chat id)" | bloomhop chat certificate set`
	cmd.AddCommand(sign, set)
	return cmd
}

func vouchCommand() *cobra.Command {
	var revoke bool
	cmd := leaf("vouch GROUP MEMBER [VALIDATOR]", "As a leader, say which validator a member speaks for", func(s *session, args []string) error {
		validator := optional(args, 2)
		if revoke == (validator != "") {
			return errors.New("give either VALIDATOR, as a consensus address in hex or a moniker, or --revoke")
		}
		if err := s.weigh(); err != nil {
			return err
		}
		person, err := s.Vouch(s.ctx, args[0], args[1], validator)
		if err != nil {
			return err
		}
		return report(s, person, "The member now appears as "+s.page.Person(person))
	})
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take the vouch back")
	return cmd
}
