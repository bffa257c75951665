// Package client holds what outgoing calls share, and calls an EdgeX-style service for the commands.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Service is where to call, and as whom.
type Service struct {
	URL   string       // such as http://localhost:59760
	Token string       // may be empty
	HTTP  *http.Client // nil is http.DefaultClient
}

// RefusalError is an answer that is no success.
type RefusalError struct {
	Status  int
	Message string
}

func (r *RefusalError) Error() string {
	return fmt.Sprintf("the service answered %d %s: %s", r.Status, http.StatusText(r.Status), r.Message)
}

// Call sends a request, and returns a 2xx answer for the caller to close. Any other is a *RefusalError.
func (s Service) Call(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	base := strings.TrimSuffix(strings.TrimSuffix(s.URL, "/"), "/api/v3")
	if !strings.Contains(base, "://") {
		base = "http://" + base
	}
	request, err := http.NewRequestWithContext(ctx, method, base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	reply, err := cmp.Or(s.HTTP, http.DefaultClient).Do(request)
	if err != nil || reply.StatusCode/100 == 2 {
		return reply, err
	}
	defer reply.Body.Close()
	var failure struct{ Message string }
	_ = json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&failure) // a proxy's page has no message
	return nil, &RefusalError{reply.StatusCode, cmp.Or(failure.Message, "no reason was given")}
}
