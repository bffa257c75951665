package forward

import (
	"bytes"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

const lineProtocol = "text/plain"

// droppedCount finds how many points of a partial write InfluxDB has left out.
var droppedCount = regexp.MustCompile(`partial write.* dropped=(\d+)`)

// overloaded is in a 500 that may concern only one shard, and passes.
var overloaded = regexp.MustCompile(`cache.max|timeout`)

// emptyWrite is how InfluxDB 3 refuses a request with no line, once it has accepted the URL and the token.
const emptyWrite = "incoming write was empty"

// influx writes line protocol, to VictoriaMetrics and to InfluxDB.
type influx struct {
	poster
	endpoint string
}

func newInflux(l *link) *influx {
	u := l.url()
	parameters := u.Query()
	if strings.Trim(u.Path, "/") == "" {
		if u.Path = "/write"; parameters.Has("bucket") {
			u.Path = "/api/v2/write"
		}
	}
	parameters.Set("precision", "ns")
	u.User, u.RawQuery = nil, parameters.Encode()
	return &influx{poster{link: l, tokenScheme: "Token"}, u.String()}
}

func (t *influx) prepare(records []record) request {
	lines := t.pack(records, lineProtocol)
	return func(ctx context.Context) ([]rejection, error) {
		if err := t.connect(); err != nil {
			return nil, err
		}
		a, err := t.post(ctx, t.endpoint, lines)
		switch {
		case err != nil || isWritten(a):
			return nil, err
		case a.status == http.StatusRequestEntityTooLarge:
			return nil, refusal{a.err()}
		case a.status == http.StatusInternalServerError && overloaded.Match(a.body):
			return nil, a.err()
		case a.status != http.StatusBadRequest && a.status != http.StatusUnprocessableEntity:
			return nil, a.failure()
		}
		dropped := droppedCount.FindSubmatch(a.body)
		if dropped == nil {
			return nil, t.blame(ctx, a)
		} else if string(dropped[1]) != strconv.Itoa(len(records)) {
			return nil, refusal{a.err()}
		}
		rejections, reason := make([]rejection, len(records)), a.err().Error()
		for i := range records {
			rejections[i] = rejection{records[i], reason}
		}
		return rejections, nil
	}
}

// isWritten is not fooled by a page, such as that of a login or a captive portal.
func isWritten(a answer) bool {
	return a.status/100 == 2 && !strings.Contains(a.header.Get("Content-Type"), "html") && !bytes.HasPrefix(a.body, []byte("<"))
}

// blame tells a bad record from a bad URL, which also gets a 400, by writing no record at all.
func (t *influx) blame(ctx context.Context, refused answer) error {
	a, err := t.post(ctx, t.endpoint, t.pack([]record{{data: []byte("#\n")}}, lineProtocol))
	if err != nil {
		return err
	}
	if isWritten(a) || bytes.Contains(a.body, []byte(emptyWrite)) {
		return refusal{refused.err()}
	}
	if a.status == refused.status {
		return refused.failure()
	}
	return a.err()
}
