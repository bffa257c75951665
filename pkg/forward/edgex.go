package forward

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// edgex sends events to another historian, or to core-data.
type edgex struct {
	poster
	base string // up to and including /api/v3
	// takesBatches is true of a historian. It is found out anew with each connection.
	takesBatches bool
	// known are the layouts of the events that core-data has taken on this connection.
	known map[uint32]bool
}

const (
	// newLayoutsAtOnce keeps core-data 4 alive. It has four connections to its database, and needs two
	// for an event of a layout that it has not seen. Four such events at once hang it until it is restarted.
	newLayoutsAtOnce = 2
	mostKnownLayouts = 1 << 16
)

func newEdgeX(l *link) *edgex {
	u := l.url()
	u.User, u.RawQuery = nil, ""
	return &edgex{poster: poster{link: l, tokenScheme: "Bearer"}, base: strings.TrimSuffix(strings.TrimRight(u.String(), "/"), "/api/v3") + "/api/v3"}
}

func (t *edgex) encode(b *batch, e *event.Event) {
	t.addWhole(b, e)
	b.records[len(b.records)-1].layout = layoutOf(e)
}

// layoutOf is a hash of all that an event holds but its ids, times and values.
func layoutOf(e *event.Event) uint32 {
	var hash uint64
	add := func(texts ...string) {
		for _, text := range texts {
			hash = 31*hash + xxhash.Sum64String(text)
		}
	}
	add(e.Device, e.Profile, e.Source, e.Tags)
	for i := range e.Readings {
		r := &e.Readings[i]
		add(r.Device, r.Profile, r.Resource, r.Type, r.Units, r.MediaType, r.Tags)
	}
	return uint32(hash)
}

func (t *edgex) prepare(records []record) request {
	return func(ctx context.Context) ([]rejection, error) {
		if t.client == nil {
			if err := t.connect(); err != nil {
				return nil, err
			}
			t.known = nil
			a, err := t.postBatch(ctx, nil)
			if t.takesBatches = isEdgeX(a, http.StatusOK); err != nil {
				return nil, err
			} else if !t.takesBatches && a.status != http.StatusNotFound && a.status != http.StatusMethodNotAllowed {
				return nil, a.err()
			}
		}
		if !t.takesBatches {
			return t.postEach(ctx, records)
		}
		a, err := t.postBatch(ctx, records)
		if err != nil || isEdgeX(a, http.StatusOK) {
			return nil, err
		} else if isUnfit(a) {
			return nil, refusal{a.err()}
		}
		return nil, a.failure()
	}
}

// postBatch says that the events are new to the target, and not its own, restored.
func (t *edgex) postBatch(ctx context.Context, records []record) (answer, error) {
	return t.post(ctx, t.base+"/import?restored=false", t.pack(records, "application/x-ndjson"))
}

func (t *edgex) postEach(ctx context.Context, records []record) ([]rejection, error) {
	if t.known == nil || len(t.known) > mostKnownLayouts {
		t.known = map[uint32]bool{}
	}
	var knownLock sync.Mutex
	newLayouts := make(chan struct{}, newLayoutsAtOnce)
	rejections := make([]rejection, len(records))
	posts, failed := errgroup.WithContext(ctx) // those under way go on after a failure, to hear their answers
	posts.SetLimit(postsAtOnce)
	for i, r := range records {
		if r.posted { // core-data 4 would store it again
			continue
		}
		knownLock.Lock()
		isNew := !t.known[r.layout]
		knownLock.Unlock()
		if isNew {
			newLayouts <- struct{}{}
		}
		posts.Go(func() error {
			if isNew {
				defer func() { <-newLayouts }()
			}
			if failed.Err() != nil {
				return failed.Err()
			}
			reason, err := t.postOne(ctx, r)
			rejections[i] = rejection{r, reason}
			if reason == "" && err == nil {
				records[i].posted = true
				knownLock.Lock()
				defer knownLock.Unlock()
				t.known[r.layout] = true
			}
			return err
		})
	}
	err := posts.Wait()
	return slices.DeleteFunc(rejections, func(r rejection) bool { return r.reason == "" }), err
}

// postOne returns a reason if the target will never take the event.
func (t *edgex) postOne(ctx context.Context, r record) (reason string, err error) {
	// core-data decodes a path twice, and so fails on a %, unless it holds a needless escape.
	address := t.base + "/event/app%2Dhistorian"
	for _, name := range [...]string{r.profile, r.device, r.source} {
		if name == "" {
			return "core-data needs an event's profileName and sourceName", nil
		}
		address += "/" + url.PathEscape(name)
	}
	plain := bytes.Replace(r.data, []byte(`"tags":{`+event.ResentTag), []byte(`"tags":{`), 1) // it means nothing here
	body := slices.Concat([]byte(`{"apiVersion":"v3","event":`), plain, []byte("}"))
	a, err := t.post(ctx, address, content{data: body, mediaType: wire.ContentType})
	state := sqlState.FindSubmatch(a.body)
	switch {
	case err != nil || isEdgeX(a, http.StatusCreated) || isEdgeX(a, http.StatusConflict):
		return "", err
	case isUnfit(a) || state != nil && isBadValue(string(state[1])):
		return a.err().Error(), nil
	case state != nil:
		return "", a.err()
	}
	// The event's names are in the address, so they may be what is not found, or too long.
	_, isDoubt := errors.AsType[doubt](a.failure())
	if isDoubt || slices.Contains(addressStatuses, a.status) {
		return "", doubt{error: a.err(), noResend: true} // core-data 4 would store a resend
	}
	return "", a.err()
}

// sqlState finds the code of a PostgreSQL error, which core-data 4 passes on in a 500.
var sqlState = regexp.MustCompile(`\(SQLSTATE (\w{5})\)`)

var addressStatuses = []int{http.StatusNotFound, http.StatusRequestURITooLong, http.StatusRequestHeaderFieldsTooLarge}

func isUnfit(a answer) bool {
	return isEdgeX(a, http.StatusBadRequest) || a.status == http.StatusRequestEntityTooLarge
}

// isEdgeX reports whether an answer has that status, and is an EdgeX service's rather than a proxy's.
func isEdgeX(a answer, status int) bool {
	var reply struct{ StatusCode int }
	return a.status == status && json.Unmarshal(a.body, &reply) == nil && reply.StatusCode == status
}
