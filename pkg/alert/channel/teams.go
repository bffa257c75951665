package channel

import (
	"encoding/json"
	"net/url"
	"strings"
)

// isTeamsWorkflow knows the hosts of Microsoft Teams' workflows, which show an Adaptive Card and no plain text.
func isTeamsWorkflow(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	host := strings.ToLower(u.Hostname())
	return strings.HasSuffix(host, ".logic.azure.com") || strings.HasSuffix(host, ".api.powerplatform.com")
}

// webhookBody is the notice's JSON, to which a Teams workflow gets a card added.
func webhookBody(address string, m Message) ([]byte, error) {
	if !isTeamsWorkflow(address) {
		return m.JSON, nil
	}
	type object = map[string]any
	var blocks []object
	for line := range strings.Lines(m.Subject + "\n" + m.Text) {
		line = strings.TrimSpace(line)
		if line != "" {
			// A TextRun, unlike a TextBlock, is not read as Markdown.
			run := object{"type": "TextRun", "text": line}
			blocks = append(blocks, object{"type": "RichTextBlock", "inlines": []object{run}})
		}
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(m.JSON, &members); err != nil {
		return nil, err
	}
	body := object{"type": "message", "attachments": []object{{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"content":     object{"type": "AdaptiveCard", "version": "1.2", "body": blocks},
	}}}
	for name, value := range members {
		body[name] = value
	}
	return json.Marshal(body)
}
