package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/coredata"
	"github.com/edgehistorian/app-historian/pkg/event"
)

// coreData is a core-data's events, oldest first.
type coreData struct {
	service     client.Service
	options     *Options
	total, read int64
}

// OpenCoreData checks that a core-data answers, and stands for the events that it has.
func OpenCoreData(ctx context.Context, service client.Service, options Options) (*Source, error) {
	ctx, cancel := context.WithTimeout(ctx, longestCall)
	defer cancel()
	c := &coreData{service: service, options: &options}
	source, err := newSource(&options)
	if err != nil {
		return nil, err
	}
	source.each, source.share = c.each, c.share
	reply, err := service.Call(ctx, http.MethodGet, "/api/v3/event/count", nil)
	if refusal, ok := errors.AsType[*client.RefusalError](err); ok && refusal.Status == http.StatusServiceUnavailable {
		options.note("core-data did not count its events in time, so the progress is unknown")
		return source, nil
	}
	if err != nil {
		const advice = "give its address, such as http://localhost:59880, and --source-token in secure mode"
		return nil, fmt.Errorf("core-data: %w; %s", err, advice)
	}
	defer reply.Body.Close()
	var answer struct{ Count *int64 }
	if json.NewDecoder(io.LimitReader(reply.Body, 64<<10)).Decode(&answer) != nil || answer.Count == nil {
		return nil, errors.New("the address is not a core-data's: it gives no count of events")
	}
	c.total = *answer.Count
	options.note("core-data has %d events", c.total)
	return source, nil
}

func (c *coreData) share() float64 {
	if c.total == 0 {
		return 0
	}
	return float64(c.read) / float64(max(c.total, c.read))
}

func (c *coreData) each(ctx context.Context, visit func(*event.Event, bool) error) error {
	reader := coredata.NewReader(c.service)
	reader.Retry = func(ctx context.Context, request func(context.Context) error) error {
		return persist(ctx, c.options, request)
	}
	c.read = 0
	skipped := 0
	skip := func(cause error) error {
		if !c.options.SkipBad {
			return fmt.Errorf("%w (--skip-bad leaves such events out)", cause)
		}
		skipped++
		if skipped <= mostSkipsNamed {
			c.options.note("Left out %v", cause)
		}
		return nil
	}
	err := reader.Read(ctx, coredata.AllOrigins, func(page coredata.Page) error {
		c.read += page.Listed
		for _, reject := range page.Rejects {
			if err := skip(fmt.Errorf("the event with origin %d: %w", reject.Origin, reject.Reason)); err != nil {
				return err
			}
		}
		for range page.Withheld {
			cause := fmt.Errorf("an event near origin %d: core-data fails to give it", page.Span.Start)
			if err := skip(cause); err != nil {
				return err
			}
		}
		for _, e := range page.Events {
			if c.options.Device != "" && e.Device != c.options.Device {
				continue
			}
			if err := visit(e, false); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("core-data: %w", err)
	}
	if c.read < c.total {
		c.options.note("core-data gave %d of its %d events. It may have purged the rest; import again to be sure",
			c.read, c.total)
	}
	if skipped > mostSkipsNamed {
		c.options.note("Left out %d events in all", skipped)
	}
	return nil
}
