// Package host runs the chat's core against a disk, a clock and real links,
// and serves the control API. Both the node's reactor and the standalone
// daemon are this host with different transports.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cometbft/cometbft/libs/log"
	"golang.org/x/time/rate"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/chat/identity"
	"github.com/bloomhop/bloomhop/internal/chat/store"
	"github.com/bloomhop/bloomhop/internal/localsock"
)

// maxStoreBytes keeps the chat from filling a validator's disk.
const maxStoreBytes = 4 << 30

// Options describe a host.
type Options struct {
	Home string
	// InNode makes the host give way to consensus, and outlive its own faults.
	InNode bool
	// Name may be empty, for the one last used in this home.
	Name    string
	Address string
	// DialMembers lets the host dial more than Peers.
	DialMembers bool
	Peers       []identity.Card
	// Dial opens a link to an address and gives it to the host.
	Dial       func(ctx context.Context, address string) error
	Validators ValidatorSource
	Webhook    Webhook
	Logger     log.Logger
	// Ready, if set, is called once the host takes calls.
	Ready func(card string)
}

// Host is one running member.
type Host struct {
	options Options
	calls   chan *call
	links   linkTable
	// stopped closes when the loop has ended, or could not start, for the reason in fault.
	stopped chan struct{}
	fault   error
	tasks   sync.WaitGroup

	sendRate *rate.Limiter
	webhook  *webhookSender
	warnings warnings

	bytesSent, bytesReceived, dropped, rejected atomic.Uint64

	// The rest belongs to the loop.
	store    *store.Store
	core     *core.Core
	ties     ties
	watchers map[*watcher]struct{}
	polls    map[*receiptPoll]struct{}
	// unread are messages that came before their key.
	unread []core.Event
}

// New returns a host that queues what its links bring until Run.
func New(options Options) *Host {
	h := &Host{
		options: options, calls: make(chan *call, 256), stopped: make(chan struct{}),
		links:    linkTable{signal: make(chan struct{}, 1), open: map[core.LinkID]*Link{}},
		sendRate: rate.NewLimiter(2500, 10_000),
		watchers: map[*watcher]struct{}{}, polls: map[*receiptPoll]struct{}{},
	}
	if options.InNode {
		h.sendRate = rate.NewLimiter(200, chatapi.MaxBatch)
	}
	h.webhook = newWebhookSender(options.Webhook, &h.warnings)
	return h
}

// Run runs the host until ctx ends. A standalone host returns its first fault.
// One in a node logs it, and from then on answers calls with it.
func (h *Host) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer h.tasks.Wait()
	defer cancel()
	defer h.links.closeAll()

	err := h.openWhenFree(ctx)
	if errors.Is(err, store.ErrLocked) || err != nil && !h.options.InNode {
		return err
	}
	listener, listenErr := localsock.Listen(chatapi.SocketPath(h.options.Home))
	switch {
	case listenErr == nil:
		defer h.serveAPI(ctx, listener, cancel)()
	case h.options.InNode:
		h.options.Logger.Error("The chat takes no commands", "err", listenErr)
	default:
		err = listenErr
	}
	if err == nil {
		h.tasks.Go(func() { h.webhook.run(ctx) })
		go h.followValidators(ctx) // not waited for, as it runs a chain's code
		if h.options.Ready != nil {
			h.options.Ready(h.core.Card().String())
		}
		err = contain(func() error { return h.loop(ctx) })
	}
	if h.store != nil {
		_ = contain(func() error { h.store.Close(); return nil })
	}
	h.fault = fmt.Errorf("the chat has stopped: %w", cmp.Or(err, errors.New("its host is shutting down")))
	close(h.stopped)
	if err != nil && h.options.InNode {
		h.options.Logger.Error("The chat has stopped, and the node goes on without it", "err", err)
		h.links.closeAll()
		<-ctx.Done()
	}
	return err
}

// contain turns a panic, or a fault in the store's mapped file, into an error.
// The chat shares its process with consensus.
func contain(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal fault: %v", cause)
		}
	}()
	return run()
}

// openWhenFree has a node take over from a standalone host in its home. Left
// running, that one's links to the sentries would keep the node's own out, as
// CometBFT by default takes one link from each IP address.
func (h *Host) openWhenFree(ctx context.Context) error {
	for attempt := 0; ; attempt++ {
		err := h.open()
		if !errors.Is(err, store.ErrLocked) || !h.options.InNode {
			return err
		}
		if attempt == 0 {
			h.options.Logger.Info("The chat takes over from the other host in this home", "home", h.options.Home)
		}
		askToHandOver(ctx, h.options.Home)
		if sleep(ctx, time.Second>>max(4-attempt, 0)) != nil {
			return err
		}
	}
}

func (h *Host) open() error {
	folder := filepath.Dir(chatapi.SocketPath(h.options.Home))
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	// A folder that was copied here may be open to others, and the store holds keys.
	if info, err := os.Stat(folder); err == nil && info.Mode().Perm()&0o077 != 0 {
		if err := os.Chmod(folder, 0o700); err != nil {
			return err
		}
	}
	path := filepath.Join(folder, "chat.db")
	damaged := func(err error) error {
		if errors.Is(err, store.ErrLocked) {
			return fmt.Errorf("%w: stop it first, or use it through `bloomhop chat --home %s`", err, h.options.Home)
		}
		return fmt.Errorf("cannot use %s: %w; restore it, or move it away and ask to be removed and invited again", path, err)
	}
	// The store's lock also keeps two first starts from each making a key.
	if err := contain(func() (err error) { h.store, err = store.Open(path); return err }); err != nil {
		return damaged(err)
	}
	id, err := identity.LoadOrCreate(filepath.Join(folder, "key"))
	if err == nil {
		if err = contain(func() error { return h.load(id) }); err != nil {
			err = damaged(err)
		}
	}
	if err != nil {
		_ = contain(func() error { h.store.Close(); return nil })
		h.store = nil
	}
	return err
}

func (h *Host) load(id *identity.Identity) (err error) {
	o := h.options
	home, _ := filepath.Abs(o.Home)
	folder := filepath.Base(home)
	if strings.HasPrefix(folder, ".") {
		folder = "" // a default home, named alike everywhere
	}
	var name string
	for _, name = range []string{o.Name, h.store.Name(), folder, "member-" + id.Key.Fingerprint()[:6]} {
		if identity.CheckName(name) == nil {
			break
		}
	}
	h.store.SaveName(name)
	h.ties.setValidators(h.store.Validators().Validators)
	h.core, err = core.New(core.Config{
		Identity: id, Name: name, Address: o.Address, Store: h.store, Seed: rand.Uint64(),
		// Each link that a node dials stays, and carries consensus too.
		Dial: o.DialMembers, Stroll: o.DialMembers && !o.InNode, Peers: o.Peers,
	}, time.Now())
	return cmp.Or(err, h.store.Err())
}

func sleep(ctx context.Context, duration time.Duration) error {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
