package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"github.com/cenkalti/backoff/v5"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	usualPageEvents = 1000
	// slack covers how far core-data on Redis, which keeps origins as floats, may be off in order and in range ends.
	slack = 4096
)

// coreData reads events from the newest back. It pages by origin, since arrivals and purges shift offsets.
type coreData struct {
	service     client.Service
	options     *Options
	total, read int64

	end           int64
	offset, limit int
	// given holds the events that the next page may show again.
	given map[string]int64
}

// OpenCoreData checks that a core-data answers, and stands for the events that it has.
func OpenCoreData(ctx context.Context, service client.Service, options Options) (*Source, error) {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	c := &coreData{service: service, options: &options}
	reply, err := service.Call(ctx, http.MethodGet, "/api/v3/event/count", nil)
	if err != nil {
		return nil, fmt.Errorf("core-data: %w; give its address, such as http://localhost:59880, and --source-token in secure mode", err)
	}
	defer reply.Body.Close()
	var answer struct{ Count *int64 }
	if json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&answer) != nil || answer.Count == nil {
		return nil, errors.New("the address is not a core-data's: it gives no count of events")
	}
	c.total = *answer.Count
	options.note("core-data has %d events", c.total)
	return &Source{options: &options, each: c.each, share: func() float64 { return float64(c.read) / float64(max(c.total, c.read, 1)) }}, nil
}

func (c *coreData) each(ctx context.Context, visit func(*event.Event, bool) error) error {
	c.end, c.offset, c.limit, c.given = math.MaxInt64-slack, 0, usualPageEvents, map[string]int64{}
	for {
		var count int
		var oldest int64
		err := persist(ctx, c.options, func(ctx context.Context) (err error) {
			count, oldest, err = c.page(ctx, visit)
			return err
		})
		refusal, refused := errors.AsType[*client.RefusalError](err)
		switch {
		case refused && refusal.Status == http.StatusBadRequest && c.limit > 1: // it has a lower MaxResultCount
			c.limit /= 2
			continue
		case refused && refusal.Status == http.StatusRequestedRangeNotSatisfiable, err == nil && count == 0:
			if c.read < c.total {
				c.options.note("core-data gave %d of its %d events. It may have purged the rest; import again to be sure", c.read, c.total)
			}
			return nil
		case err != nil:
			return fmt.Errorf("core-data: %w", err)
		case oldest < c.end-2*slack:
			c.end, c.offset = oldest+slack, 0
		default:
			c.offset += count
		}
		for id, origin := range c.given {
			if origin-slack > c.end {
				delete(c.given, id)
			}
		}
	}
}

// page decodes one event at a time, as a page may be full of images.
func (c *coreData) page(ctx context.Context, visit func(*event.Event, bool) error) (count int, oldest int64, err error) {
	reply, err := c.service.Call(ctx, http.MethodGet, fmt.Sprintf("/api/v3/event/start/0/end/%d?offset=%d&limit=%d", c.end, c.offset, c.limit), nil)
	if err != nil {
		return 0, 0, err
	}
	defer reply.Body.Close()
	decoder := json.NewDecoder(reply.Body)
	for token := json.Token(nil); token != "events"; {
		if token, err = decoder.Token(); err != nil {
			return 0, 0, fmt.Errorf("look for the events in the answer: %w", err)
		}
	}
	if token, err := decoder.Token(); token != json.Delim('[') {
		return 0, 0, err
	}
	for oldest = c.end; decoder.More(); count++ {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return 0, 0, err
		}
		e, err := wire.Decode(raw)
		if err == nil {
			oldest = min(oldest, e.Origin)
			err = c.give(e, visit)
		}
		if err != nil {
			return 0, 0, backoff.Permanent(err)
		}
	}
	_, err = decoder.Token() // More is also false when the answer is cut short
	return count, oldest, err
}

func (c *coreData) give(e *event.Event, visit func(*event.Event, bool) error) error {
	id := e.Device + "/" + e.ID
	if origin, again := c.given[id]; again && origin == e.Origin {
		return nil
	}
	c.given[id] = e.Origin
	if c.read++; c.options.Device != "" && e.Device != c.options.Device {
		return nil
	}
	return visit(e, false)
}
