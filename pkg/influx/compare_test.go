package influx_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api/apitest"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func statements(t testing.TB) (all []string) {
	text, err := os.ReadFile("testdata/statements.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			all = append(all, line)
		}
	}
	return all
}

func lineProtocol(events []*event.Event) string {
	var lines strings.Builder
	escape := strings.NewReplacer(" ", `\ `).Replace
	for _, e := range events {
		for _, r := range e.Readings {
			switch class, _ := event.ClassOf(r.Type); class {
			case event.Signed:
				r.Value += "i"
			case event.Other:
				r.Value = strconv.Quote(r.Value)
			default:
			}
			fmt.Fprintf(&lines, "%s,device=%s value=%s %d\n", escape(r.Resource), escape(e.Device), r.Value, r.Origin)
		}
	}
	return lines.String()
}

func TestAnswersAreThoseOfInfluxDB(t *testing.T) {
	peer, events := testserver.Start(t, testserver.InfluxDB("")), plant()
	require.NoError(t, peer.CallJSON(http.MethodPost, "/query?q=CREATE+DATABASE+edgex", "", nil, nil))
	require.NoError(t, peer.CallJSON(http.MethodPost, "/write?db=edgex", "", lineProtocol(events), nil))
	ours, _ := serve(t, events)
	theirs := apitest.Client{T: t, URL: "http://" + peer.Addr()}
	for _, statement := range statements(t) {
		for _, epoch := range []string{"", "ms"} {
			var want, got any
			reply := ask(theirs, statement, epoch).Expect(http.StatusOK)
			require.NotContains(t, string(reply.Body), `"error"`, statement)
			reply.Decode(&want)
			ask(ours, statement, epoch).Expect(http.StatusOK).Decode(&got)
			if where := difference(want, got); where != "" {
				t.Errorf("%s\n%s", statement, where)
				break
			}
		}
	}
}

// difference says where two JSON values differ by more than the rounding of floats, or returns "".
func difference(want, got any) string {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok && len(got) == len(want) {
			for key := range want {
				if where := difference(want[key], got[key]); where != "" {
					return "." + key + where
				}
			}
			return ""
		}
	case []any:
		if got, ok := got.([]any); ok {
			for i := range min(len(want), len(got)) {
				if where := difference(want[i], got[i]); where != "" {
					return fmt.Sprintf("[%d]%s", i, where)
				}
			}
			if len(want) != len(got) {
				return fmt.Sprintf(": want %d items, got %d", len(want), len(got))
			}
			return ""
		}
	case json.Number:
		other, _ := got.(json.Number)
		a, _ := want.Float64()
		b, err := other.Float64()
		if want == other || err == nil && strings.ContainsAny(string(want+other), ".e") && math.Abs(a-b) <= 1e-9*(1+math.Abs(a)) {
			return ""
		}
	default:
		if want == got {
			return ""
		}
	}
	return fmt.Sprintf(": want %.150s, got %.150s", fmt.Sprint(want), fmt.Sprint(got))
}
