package api

import (
	"net/http"
	"strings"

	"github.com/VictoriaMetrics/metrics"
)

// Metrics gathers the figures of one scrape. Names get the prefix
// "historian_". Labels come in pairs of name and value; a value may be any text.
type Metrics struct{ set *metrics.Set }

// Counter reports a figure that only grows. Its name should end in "_total".
func (m Metrics) Counter(name string, value float64, labels ...string) {
	m.set.GetOrCreateFloatCounter(seriesName(name, labels)).Set(value)
}

// Gauge reports a figure that may also fall.
func (m Metrics) Gauge(name string, value float64, labels ...string) {
	m.set.GetOrCreateGauge(seriesName(name, labels), nil).Set(value)
}

// Flag reports a gauge that is 1 or 0.
func (m Metrics) Flag(name string, on bool, labels ...string) {
	value := 0.0
	if on {
		value = 1
	}
	m.Gauge(name, value, labels...)
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func seriesName(name string, labels []string) string {
	var pairs []string
	for i := 0; i+1 < len(labels); i += 2 {
		pairs = append(pairs, labels[i]+`="`+labelEscaper.Replace(strings.ToValidUTF8(labels[i+1], "?"))+`"`)
	}
	if len(pairs) > 0 {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	return "historian_" + name
}

func (a *API) metrics(w http.ResponseWriter, _ *http.Request) error {
	scrape := Metrics{metrics.NewSet()}
	for _, monitor := range a.watched() {
		if monitor.Metrics != nil {
			monitor.Metrics(scrape)
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	metrics.ExposeMetadata(true)
	scrape.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
	return nil
}
