package channel

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyATeamsWorkflowGetsACard(t *testing.T) {
	m := Message{Subject: "Hot", Text: "Too hot.\n\n", JSON: []byte(`{"origin":1798888520703775132}`)}
	body, err := webhookBody("https://example.com/logic.azure.com", m) // it does not dial
	require.NoError(t, err)
	require.Equal(t, m.JSON, body)

	body, err = webhookBody("https://example.logic.azure.com:443/workflows/1", m)
	require.NoError(t, err)
	require.Contains(t, string(body), "1798888520703775132")
	require.JSONEq(t, `{"origin": 1798888520703775132, "type": "message", "attachments": [{
		"contentType": "application/vnd.microsoft.card.adaptive",
		"content": {"type": "AdaptiveCard", "version": "1.2", "body": [
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "Hot"}]},
			{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "Too hot."}]}]}}]}`, string(body))
}
