package host

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/bloomhop/bloomhop/groupchat/chatapi"
)

const (
	webhookQueue    = 64
	webhookAttempts = 4
	// A host that catches up does not page anyone for what is older than webhookAge.
	webhookAge = 24 * time.Hour
)

// Webhook says where to post urgent messages. The zero value posts nothing.
type Webhook struct {
	URL string
	// WithText takes the message's text outside the encryption.
	WithText bool
}

// webhookBody has no field that chat services render as markup.
type webhookBody struct {
	Version   int                 `json:"version"`
	Kind      chatapi.MessageKind `json:"kind"`
	GroupID   string              `json:"group_id"`
	Group     string              `json:"group"`
	MessageID string              `json:"message_id"`
	Author    chatapi.Person      `json:"author"`
	Time      time.Time           `json:"time"`
	Message   string              `json:"message,omitempty"`
}

type webhookSender struct {
	Webhook
	queue    chan webhookBody
	warnings *warnings
}

func newWebhookSender(webhook Webhook, warnings *warnings) *webhookSender {
	return &webhookSender{Webhook: webhook, queue: make(chan webhookBody, webhookQueue), warnings: warnings}
}

// offer never waits.
func (w *webhookSender) offer(message chatapi.Message) {
	if w.URL == "" || !message.Urgent || message.Own || time.Since(message.Time) > webhookAge {
		return
	}
	body := webhookBody{
		Version: 1, Kind: message.Kind, GroupID: message.GroupID, Group: message.Group,
		MessageID: message.ID, Author: message.Author, Time: message.Time,
	}
	if w.WithText {
		body.Message = message.Text
	}
	select {
	case w.queue <- body:
	default:
		w.warnings.set("webhook queue", "urgent messages came faster than chat.webhook_url took them, and some were not posted")
	}
}

func (w *webhookSender) run(ctx context.Context) {
	client := &http.Client{
		Timeout: 10 * time.Second, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	pace := rate.NewLimiter(1, 10)
	for pace.Wait(ctx) == nil {
		select {
		case body := <-w.queue:
			for attempt := range webhookAttempts {
				if sleep(ctx, time.Duration(attempt*attempt)*time.Second) != nil {
					return
				}
				err := w.post(ctx, client, body)
				if err == nil {
					w.warnings.set("webhook", "")
					break
				}
				w.warnings.set("webhook", "a post to chat.webhook_url failed: "+err.Error())
			}
		case <-ctx.Done():
		}
	}
}

// post keeps the URL, which is often a secret, out of its errors.
func (w *webhookSender) post(ctx context.Context, client *http.Client, body webhookBody) error {
	payload, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(payload))
	if err != nil {
		return errors.New("the URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}
