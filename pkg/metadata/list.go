package metadata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/edgehistorian/app-historian/pkg/client"
)

const (
	pageTimeout  = 30 * time.Second
	maxPageBytes = 16 << 20
	// maxListed is the most devices, and the most profiles, that we take.
	maxListed = 100_000
	// largestAllowed is the limit that stands for core-metadata's MaxResultCount.
	largestAllowed = -1
)

// A listing is a route that gives all things of a kind, in pages.
type listing struct {
	path     string
	pageSize int
}

var (
	deviceListing  = listing{"/api/v3/device/all", 500}
	profileListing = listing{"/api/v3/deviceprofile/all", 20}
	serviceListing = listing{"/api/v3/deviceservice/all", 500}
)

type page struct {
	TotalCount                  *int
	Devices, Profiles, Services []json.RawMessage
}

// each gives every item to take, which returns its name, and returns the names. Items may come twice.
// It fails unless it has seen as many as core-metadata says that there are.
func (l listing) each(
	ctx context.Context, service client.Service, take func(json.RawMessage) string,
) (map[string]bool, error) {
	names := map[string]bool{}
	nameless := 0
	for offset := 0; ; {
		items, total, err := l.fetch(ctx, service, offset)
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", l.path, err)
		}
		for _, item := range items {
			name := take(item)
			if name == "" {
				nameless++
			} else {
				names[name] = true
			}
		}
		if len(items) > 0 && offset+len(items) < total {
			// Pages overlap. A deletion shifts them, and 4.0 has no fixed order for things made in one millisecond.
			offset += len(items) - len(items)/8
			continue
		}
		if len(names)+nameless < total {
			return nil, fmt.Errorf("list %s: the pages held %d of %d", l.path, len(names)+nameless, total)
		}
		return names, nil
	}
}

func (l *listing) fetch(ctx context.Context, service client.Service, offset int) ([]json.RawMessage, int, error) {
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	path := fmt.Sprintf("%s?offset=%d&limit=%d", l.path, offset, l.pageSize)
	reply, err := service.Call(ctx, http.MethodGet, path, nil)
	refusal, refused := errors.AsType[*client.RefusalError](err)
	if refused && refusal.Status == http.StatusBadRequest && l.pageSize != largestAllowed {
		l.pageSize = largestAllowed
		return l.fetch(ctx, service, offset)
	}
	if err != nil {
		return nil, 0, client.WithoutURL(err)
	}
	defer reply.Body.Close()

	var p page
	if err := json.NewDecoder(http.MaxBytesReader(nil, reply.Body, maxPageBytes)).Decode(&p); err != nil {
		return nil, 0, fmt.Errorf("read the answer: %w", err)
	}
	switch {
	case p.TotalCount == nil:
		return nil, 0, errors.New("the answer has no totalCount, so it is not core-metadata's")
	case *p.TotalCount > maxListed:
		return nil, 0, fmt.Errorf("there are %d, and the limit is %d", *p.TotalCount, maxListed)
	}
	return slices.Concat(p.Devices, p.Profiles, p.Services), *p.TotalCount, nil
}
