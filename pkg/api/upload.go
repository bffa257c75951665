package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/edgehistorian/app-historian/pkg/importer"
)

const (
	maxUploadBytes = 256 << 20
	// mostSeriesShown bounds the summary of an upload.
	mostSeriesShown = 1000
	// progressEvery is the least time between two lines of progress.
	progressEvery = 200 * time.Millisecond
)

// uploads imports whole files, as the import command does.
type uploads struct {
	*API
	// batches is the turn that all imports share, and files lets one upload at a time take memory and disk.
	batches, files turns
}

// importFile answers in JSON Lines, since checking and storing a file may take minutes.
func (u *uploads) importFile(w http.ResponseWriter, r *http.Request) error {
	p := paramsOf(r)
	out := &report{w: w}
	options := importer.Options{SpareDir: u.services.SpareDir, Note: out.note, Progress: out.progress}
	for _, flag := range options.Flags() {
		for _, value := range p.all(flag.Name) {
			if err := flag.Set(value); err != nil {
				p.fail("%v", err)
			}
		}
	}
	name, dryRun := p.Get("name"), p.bool("dry-run")
	if err := p.check(); err != nil {
		return err
	}
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "the file is over the limit of %s; compress it with gzip, or use the import command",
		humanize.IBytes(maxUploadBytes))
	if r.ContentLength > maxUploadBytes {
		return tooLarge
	}
	if err := u.files.take(r.Context()); err != nil {
		return err
	}
	defer u.files.give()

	source, err := importer.OpenStream(r.Context(), http.MaxBytesReader(w, r.Body, maxUploadBytes), name, options)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	}
	if err == nil {
		defer source.Close()
		err = u.load(r.Context(), source, out, dryRun)
	}
	if question, ok := errors.AsType[*importer.QuestionError](err); ok {
		out.send(Fields{"question": question})
	} else if err != nil {
		out.send(Fields{"error": err.Error()})
	}
	return nil
}

func (u *uploads) load(ctx context.Context, source *importer.Source, out *report, dryRun bool) error {
	readings, err := source.Count(ctx)
	if err != nil {
		return err
	}
	series := source.Series()
	out.send(Fields{"summary": Fields{
		"series":      append([]*importer.Series{}, series[:min(len(series), mostSeriesShown)]...),
		"seriesCount": len(series), "readings": readings, "outside": source.Outside(), "timezone": source.Zone,
	}})
	if dryRun {
		return nil
	}
	tally, err := source.SendTo(ctx, func(ctx context.Context, lines []byte, past importer.Past) (importer.Tally, error) {
		if err := u.batches.take(ctx); err != nil {
			return importer.Tally{}, err
		}
		defer u.batches.give()
		return importer.Store(ctx, u.services.Store, u.services.Query, u.services.Rules, u.services.Ingest, lines, past)
	})
	out.send(Fields{"imported": tally})
	return err
}

// report sends each line of an answer at once.
type report struct {
	lock         sync.Mutex
	w            http.ResponseWriter
	lastProgress time.Time
}

func (r *report) send(line Fields) {
	r.lock.Lock()
	defer r.lock.Unlock()
	r.w.Header().Set("Content-Type", "application/x-ndjson")
	// A failure means that the caller has left, which also ends the request's context.
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Now().Add(slowestPiece))
	_ = json.NewEncoder(r.w).Encode(line)
	_ = control.Flush()
	_ = control.SetWriteDeadline(time.Time{})
}

func (r *report) note(text string) { r.send(Fields{"note": text}) }

func (r *report) progress(step string, share float64, readings int64) {
	if time.Since(r.lastProgress) >= progressEvery {
		r.lastProgress = time.Now()
		r.send(Fields{"progress": Fields{"step": step, "share": share, "readings": readings}})
	}
}
