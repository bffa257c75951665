// Package coredata reads the events of an EdgeX core-data, 3.1 or 4.0, oldest first and in bounded memory.
//
// core-data lists only the newest first, by offsets that shift as it stores and purges.
// So the reader halves a span of origins until each part fits one page.
package coredata

import (
	"context"
	"errors"
	"math"
	"net/http"
	"time"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	// Pages start small, and double while a full one would be quick.
	firstPage, largestPage = 32, 512
	quickPage, slowPage    = time.Second, 3 * time.Second
	// A page that had to shrink grows again only after so many quick ones.
	quickPagesToRegrow = 16
	// A single event is given up after so many tries.
	triesForOneEvent = 3
	retryPause       = 500 * time.Millisecond
)

// AllOrigins is what core-data can be asked for.
var AllOrigins = event.Span{Start: 0, End: math.MaxInt64}

// Page is some of core-data's events. It is the visitor's to keep.
type Page struct {
	// Events are in order of origin.
	Events []*event.Event
	// Rejects are events that we cannot decode.
	Rejects []Reject
	// Withheld counts events that core-data has, but fails to give.
	Withheld int64
	// Listed is how many events core-data counts for the page, with each copy of one that it holds twice.
	Listed int64
	// Span is the origins that were asked for. Pages come in order of it, and several may share one.
	Span event.Span
	// Next is the origin from which a reading that stops after this page must go on.
	Next int64
}

// Reject is an event that breaks our limits.
type Reject struct {
	JSON   []byte
	Origin int64
	Reason error
}

// Reader learns the page size that its core-data can take. It is not safe for concurrent use.
type Reader struct {
	// Retry, if set, makes each request, and may repeat one that fails.
	Retry func(ctx context.Context, request func(context.Context) error) error

	service  client.Service
	pageSize int
	// quickPagesOwed must come before the page grows.
	quickPagesOwed int
}

// NewReader calls nothing yet.
func NewReader(service client.Service) *Reader {
	return &Reader{service: service, pageSize: firstPage}
}

// Count returns how many events have an origin in the span.
func (r *Reader) Count(ctx context.Context, span event.Span) (int64, error) {
	span.Start = max(span.Start, 0)
	if span.Start > span.End {
		return 0, nil
	}
	list, err := r.list(ctx, span, 0, 0)
	return list.total, err
}

// Read visits the events with an origin in the span, and perhaps some that round to one in it.
// Each event that core-data holds all the while is visited once.
func (r *Reader) Read(ctx context.Context, span event.Span, visit func(Page) error) error {
	return r.ReadWhere(ctx, span, func(event.Span, int64) (bool, error) { return true, nil }, visit)
}

// ReadWhere is Read, but first asks whether each part of the span is wanted, given core-data's count of it.
func (r *Reader) ReadWhere(
	ctx context.Context, span event.Span, wanted func(event.Span, int64) (bool, error), visit func(Page) error,
) error {
	count, err := r.Count(ctx, span)
	switch {
	case errors.Is(err, ErrTooMuch) && canHalve(span):
	case err != nil || count == 0:
		return err
	default:
		if ok, err := wanted(span, count); !ok || err != nil {
			return err
		}
		if !canHalve(span) {
			return r.readOneOrigin(ctx, span, count, visit)
		}
		if done, err := r.readWhole(ctx, span, count, visit); done || err != nil {
			return err
		}
	}
	first, second := halve(span)
	if err := r.ReadWhere(ctx, first, wanted, visit); err != nil {
		return err
	}
	return r.ReadWhere(ctx, second, wanted, visit)
}

// readWhole reads a span as one page, or reports that it does not fit one.
func (r *Reader) readWhole(ctx context.Context, span event.Span, count int64, visit func(Page) error) (bool, error) {
	limit := r.pageSize
	if count > int64(limit) {
		return false, nil
	}
	list, err := r.page(ctx, span, 0, count)
	if errors.Is(err, ErrTooMuch) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	// The total is counted after the list is made, and may include events that have come since.
	rows := int64(len(list.rows))
	if rows < list.total && (rows < count || rows == int64(limit)) {
		return false, nil
	}
	page := decodePage(span, list.rows, true)
	page.Next = min(span.End, math.MaxInt64-1) + 1
	return true, visit(page)
}

// page asks for a page of which some events are expected, and adapts the size of the next.
func (r *Reader) page(ctx context.Context, span event.Span, offset, expected int64) (list, error) {
	began := time.Now()
	list, err := r.list(ctx, span, offset, r.pageSize)
	took := time.Since(began)
	refusal, refused := errors.AsType[*client.RefusalError](err)
	switch {
	case refused && refusal.Status == http.StatusBadRequest && r.pageSize > 1: // its MaxResultCount is lower
		r.shrink(int64(r.pageSize))
		return list, ErrTooMuch
	case errors.Is(err, ErrTooMuch), err == nil && took > slowPage:
		r.shrink(expected)
	case err != nil, took*time.Duration(r.pageSize) > quickPage*time.Duration(len(list.rows)):
	case r.quickPagesOwed > 0:
		r.quickPagesOwed--
	default:
		r.pageSize = min(2*r.pageSize, largestPage)
	}
	return list, err
}

// shrink halves the page, which was too much with so many events.
func (r *Reader) shrink(events int64) {
	r.pageSize = max(1, int(min(int64(r.pageSize), events))/2)
	r.quickPagesOwed = quickPagesToRegrow
}

// pageOrSkip asks until the page is small enough. It reports false if even a single event is too much.
func (r *Reader) pageOrSkip(ctx context.Context, span event.Span, offset, expected int64) (list, bool, error) {
	for tries := 0; tries < triesForOneEvent; {
		single := r.pageSize == 1
		list, err := r.page(ctx, span, offset, expected)
		if !errors.Is(err, ErrTooMuch) {
			return list, true, err
		}
		if !single {
			continue
		}
		tries++
		if !pause.For(ctx, retryPause) {
			return list, false, ctx.Err()
		}
	}
	return list{}, false, nil
}

// canHalve is false for origins that all round to the same, which core-data 3.1 cannot tell apart.
func canHalve(span event.Span) bool {
	return event.Rounded(max(span.Start, 0)) < event.Rounded(span.End)
}

// halve keeps together the origins that round to the same.
func halve(span event.Span) (first, second event.Span) {
	start := max(span.Start, 0)
	middle := start + (span.End-start)/2
	for event.Rounded(middle) == event.Rounded(span.End) {
		middle--
	}
	for event.Rounded(middle) == event.Rounded(middle+1) {
		middle++
	}
	return event.Span{Start: start, End: middle}, event.Span{Start: middle + 1, End: span.End}
}
