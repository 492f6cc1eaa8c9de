package host

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	stdlog "log"
	"net"
	"net/http"
	"time"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
	"github.com/bloomhop/bloomhop/internal/chat/core"
	"github.com/bloomhop/bloomhop/internal/localsock"
)

// maxRequest fits a full batch of the longest texts.
const maxRequest = 2 * chatapi.MaxBatch * chatapi.MaxText

// serveAPI serves the control API until the returned function is called.
func (h *Host) serveAPI(ctx context.Context, listener net.Listener, quit func()) (stop func()) {
	mux := http.NewServeMux()
	for name, handler := range map[string]http.HandlerFunc{
		"status":         looped(h, h.status),
		"identity":       looped(h, h.identity),
		"setcertificate": looped(h, h.setCertificate),
		"groups":         looped(h, h.groups),
		"create":         looped(h, h.create),
		"invitations":    looped(h, h.invitations),
		"group":          inGroup(h, h.group),
		"invite":         inGroup(h, h.invite),
		"leave":          inGroup(h, h.leave),
		"remove":         inGroup(h, h.remove),
		"setnotice":      inGroup(h, h.setNotice),
		"vouch":          inGroup(h, h.vouch),
		"members":        inGroup(h, h.members),
		"history":        inGroup(h, h.history),
		"rollcall":       inGroup(h, h.rollCall),
		"rollcalls":      inGroup(h, h.rollCalls),
		"ask":            inGroup(h, h.ask),
		"answer":         inGroup(h, h.answer),
		"accept":         handle(h.accept),
		"decline":        handle(h.decline),
		"send":           handle(h.send),
		"sendbatch":      handle(h.sendBatch),
		"receipts":       handle(h.receipts),
		"watch":          h.watch,
	} {
		mux.Handle("POST /v1/"+name, handler)
	}
	if !h.options.InNode {
		mux.HandleFunc("POST "+handOverPath, func(http.ResponseWriter, *http.Request) {
			h.options.Logger.Info("A node has started in this home, and runs the chat from here on")
			quit()
		})
	}
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, ErrorLog: stdlog.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	h.tasks.Go(func() { _ = server.Serve(listener) })
	return func() { server.Close(); listener.Close() }
}

const handOverPath = "/v1/handover"

// askToHandOver asks a standalone host to stop. The store's lock shows whether it has.
func askToHandOver(ctx context.Context, home string) {
	conn, err := localsock.Dial(ctx, chatapi.SocketPath(home))
	if err != nil {
		return
	}
	defer conn.Close()
	if request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://chat"+handOverPath, nil); err == nil {
		_ = request.Write(conn)
	}
}

func handle[T any](run func(context.Context, chatapi.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request chatapi.Request
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&request); err != nil && !errors.Is(err, io.EOF) {
			http.Error(w, "bad request: "+err.Error(), http.StatusBadRequest)
			return
		}
		result, err := run(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(result) // fails only if the caller has gone
	}
}

func looped[T any](h *Host, run func(chatapi.Request) (T, error)) http.HandlerFunc {
	return handle(func(ctx context.Context, request chatapi.Request) (T, error) {
		return onLoop(ctx, h, func() (T, error) { return run(request) })
	})
}

type groupCall[T any] func(*core.Group, chatapi.Request) (T, error)

func inGroup[T any](h *Host, run groupCall[T]) http.HandlerFunc {
	return handle(func(ctx context.Context, request chatapi.Request) (T, error) {
		return onGroup(ctx, h, request, run)
	})
}

func onGroup[T any](ctx context.Context, h *Host, request chatapi.Request, run groupCall[T]) (T, error) {
	return onLoop(ctx, h, func() (none T, err error) {
		g, err := h.findGroup(request.Group)
		if err != nil {
			return none, err
		}
		return run(g, request)
	})
}

// await runs check on the loop until it says done or the time is up, and returns its last result.
func await[T any](ctx context.Context, h *Host, patience time.Duration, check func() (result T, done bool, err error)) (T, error) {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		finished := make(chan bool, 1)
		result, err := onLoop(ctx, h, func() (T, error) {
			result, done, err := check()
			finished <- done
			return result, err
		})
		if len(finished) == 0 || <-finished || time.Now().After(deadline) || sleep(ctx, pause) != nil {
			return result, err
		}
	}
}
