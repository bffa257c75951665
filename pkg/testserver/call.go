package testserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
)

// CallJSON makes a request of a server that speaks HTTP, and fails on any status
// but success. A body that is a string is sent as it is. The bearer token, the
// body and the reply are optional.
func (s *Server) CallJSON(method, path, token string, body, reply any) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if text, raw := body.(string); raw || body == nil {
		content = []byte(text)
	}
	request, err := http.NewRequest(method, "http://"+s.Addr()+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content, err = io.ReadAll(response.Body)
	switch {
	case response.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s gave %s: %s", method, path, response.Status, content)
	case err != nil || reply == nil:
		return err
	}
	return json.Unmarshal(content, reply)
}
