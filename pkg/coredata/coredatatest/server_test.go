package coredatatest_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/coredata/coredatatest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

type answer struct {
	StatusCode        int
	Count, TotalCount int
	Events            []*event.Event
}

func parse(t *testing.T, reply []byte) answer {
	var raw struct {
		answer
		Events []json.RawMessage
	}
	require.NoError(t, json.Unmarshal(reply, &raw), "%s", reply)
	for _, text := range raw.Events {
		e, err := wire.Decode(text)
		require.NoError(t, err)
		raw.answer.Events = append(raw.answer.Events, e)
	}
	return raw.answer
}

func read(t *testing.T, name string) []byte {
	text, err := os.ReadFile("testdata/" + name + ".jsonl")
	require.NoError(t, err)
	return text
}

// The events of published.jsonl were sent to each real core-data, on its stock bus.
// The other files hold what it then answered.
func TestTheStandInAnswersAsTheRealOnesDid(t *testing.T) {
	for _, version := range coredatatest.Versions {
		server := coredatatest.Start(t, version)
		for line := range bytes.Lines(read(t, "published")) {
			e, err := wire.Decode(line)
			require.NoError(t, err)
			server.Hear(e)
		}
		for line := range bytes.Lines(read(t, string(version))) {
			var recorded struct {
				Path   string
				Status int
				Reply  json.RawMessage
			}
			require.NoError(t, json.Unmarshal(line, &recorded))
			response, err := http.Get(server.URL + "/api/v3/" + recorded.Path)
			require.NoError(t, err)
			reply, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			require.Equal(t, recorded.Status, response.StatusCode, "%s %s", version, recorded.Path)
			require.Equal(t, parse(t, recorded.Reply), parse(t, reply), "%s %s", version, recorded.Path)
		}
	}
}
