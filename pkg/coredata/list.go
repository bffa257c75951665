package coredata

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pause"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

const (
	// pageBytes bounds a page of several events.
	pageBytes = 4 << 20
	// longestRequest is well over the five seconds after which a stock core-data gives up by itself.
	longestRequest = time.Minute
	longestRest    = 30 * time.Second
)

// ErrTooMuch says that core-data answers, but not a request of this size.
var ErrTooMuch = errors.New("core-data cannot answer for so many events at once")

var errNoList = errors.New("the answer is not core-data's list of events")

// list is one answer of core-data's.
type list struct {
	total int64
	rows  []json.RawMessage // newest first
}

func (r *Reader) list(ctx context.Context, span event.Span, offset int64, limit int) (list, error) {
	var answer list
	var tooMuch error
	request := func(ctx context.Context) (err error) {
		began := time.Now()
		answer, err = r.request(ctx, span, offset, limit)
		if errors.Is(err, ErrTooMuch) {
			tooMuch = err
			return nil
		}
		if !mayBeTooMuch(err) {
			return err
		}
		// core-data 4 works on after its timeout, and hangs once such requests hold all its database connections.
		pause.For(ctx, min(2*time.Since(began), longestRest))
		// The least of requests tells a core-data that is in trouble from one that was asked for too much.
		if _, err := r.request(ctx, event.At(0), 0, 0); err != nil {
			return err
		}
		tooMuch = fmt.Errorf("%w: %w", ErrTooMuch, err)
		return nil
	}
	var err error
	if r.Retry != nil {
		err = r.Retry(ctx, request)
	} else {
		err = request(ctx)
	}
	return answer, errors.Join(err, tooMuch)
}

// mayBeTooMuch knows that core-data answers 503 once it has run out of time, and 500 if one event
// of a page is unreadable.
func mayBeTooMuch(err error) bool {
	refusal, refused := errors.AsType[*client.RefusalError](err)
	return refused && refusal.Status >= http.StatusInternalServerError || errors.Is(err, context.DeadlineExceeded)
}

func (r *Reader) request(ctx context.Context, span event.Span, offset int64, limit int) (list, error) {
	ctx, cancel := context.WithTimeout(ctx, longestRequest)
	defer cancel()
	path := fmt.Sprintf("/api/v3/event/start/%d/end/%d?offset=%d&limit=%d", max(span.Start, 0), span.End, offset, limit)
	reply, err := r.service.Call(ctx, http.MethodGet, path, nil)
	if err != nil {
		return list{}, err
	}
	defer reply.Body.Close()
	body := &io.LimitedReader{R: reply.Body, N: pageBytes + wire.MaxSize}
	answer, err := readList(json.NewDecoder(body))
	if body.N == 0 {
		err = ErrTooMuch
	}
	return answer, err
}

// readList reads one event at a time, so that it can give up on a page that is full of images.
func readList(decoder *json.Decoder) (list, error) {
	answer := list{total: -1}
	if token, err := decoder.Token(); token != json.Delim('{') {
		return answer, errors.Join(errNoList, err)
	}
	for decoder.More() {
		key, err := decoder.Token()
		switch {
		case err != nil:
		case key == "totalCount":
			err = decoder.Decode(&answer.total)
		case key == "events":
			answer.rows, err = readRows(decoder)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return answer, err
		}
	}
	// More is also false when the answer is cut short.
	if _, err := decoder.Token(); err != nil {
		return answer, err
	}
	if answer.total < 0 {
		return answer, errNoList
	}
	return answer, nil
}

func readRows(decoder *json.Decoder) ([]json.RawMessage, error) {
	token, err := decoder.Token()
	if err != nil || token == nil {
		return nil, err
	}
	if token != json.Delim('[') {
		return nil, errNoList
	}
	var rows []json.RawMessage
	for decoder.More() {
		if len(rows) > 0 && decoder.InputOffset() > pageBytes {
			return nil, ErrTooMuch
		}
		var row json.RawMessage
		if err := decoder.Decode(&row); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	_, err = decoder.Token()
	return rows, err
}
