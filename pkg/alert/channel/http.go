package channel

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/requests"

	"github.com/edgehistorian/app-historian/pkg/client"
)

const (
	sender        = "app-historian"
	maxReplyBytes = 64 << 10
)

func (t target) callWebhook(ctx context.Context, m Message) error {
	body, err := webhookBody(t.URL, m)
	if err != nil {
		return err
	}
	_, err = t.post(ctx, t.URL, t.secret["token"], m.ID, body)
	return err
}

// notification has no labels, since a subscription would have to list every one of them to get it.
func notification(category string, m Message) dtos.Notification {
	return dtos.Notification{
		Id: m.ID, Category: cmp.Or(category, "historian"), Sender: sender, Severity: strings.ToUpper(m.Severity),
		Description: m.Subject, Content: m.Text, ContentType: common.ContentTypeText,
	}
}

// notify adds a notification to support-notifications, which answers 207 with a status for each.
func (t target) notify(ctx context.Context, serviceToken func() (string, error), m Message) (err error) {
	token := t.secret["token"]
	if token == "" && serviceToken != nil {
		if token, err = serviceToken(); err != nil {
			return Unavailable(fmt.Errorf("get the service's token: %w", err))
		}
	}
	body, err := json.Marshal([]requests.AddNotificationRequest{requests.NewAddNotificationRequest(notification(t.Category, m))})
	if err != nil {
		return err
	}
	base := strings.TrimSuffix(strings.TrimRight(t.URL, "/"), common.ApiNotificationRoute)
	reply, err := t.post(ctx, base+common.ApiNotificationRoute, token, m.ID, body)
	if err != nil {
		return err
	}
	var results []struct{ StatusCode int }
	if json.Unmarshal(reply, &results) != nil || len(results) != 1 {
		return errors.New("the answer is not that of support-notifications")
	}
	if results[0].StatusCode == http.StatusConflict { // an earlier try arrived
		return nil
	}
	return statusError(results[0].StatusCode)
}

func (t target) post(ctx context.Context, address, token, id string, body []byte) ([]byte, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, client.WithoutURL(err)
	}
	request.Header.Set("Content-Type", common.ContentTypeJSON)
	request.Header.Set("User-Agent", sender)
	request.Header.Set("Idempotency-Key", id)
	if token = strings.TrimSpace(token); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if user := t.secret["username"]; user != "" {
		request.SetBasicAuth(user, t.secret["password"])
	}
	caller := http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: t.tls, DisableKeepAlives: true},
		CheckRedirect: client.NoRedirect,
	}
	response, err := caller.Do(request)
	if err != nil && !connected.Load() {
		return nil, Unavailable(client.WithoutURL(err))
	}
	if err != nil {
		return nil, client.WithoutURL(err)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes)) // the status has said whether it arrived
	err = statusError(response.StatusCode)
	rest, asked := client.RetryAfter(response.Header)
	if err != nil && !errors.Is(err, ErrRefused) && (asked || response.StatusCode == http.StatusTooManyRequests) {
		return nil, &UnavailableError{err, rest}
	}
	return reply, err
}

// statusError quotes nothing of the reply, which may repeat our credentials.
func statusError(status int) error {
	err := fmt.Errorf("the answer was %d %s", status, http.StatusText(status))
	switch {
	case status/100 == 2:
		return nil
	case status == http.StatusBadRequest, status == http.StatusRequestEntityTooLarge, status == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return err
}
