package catchup

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// A durable bus keeps the events of an outage, and delivers them afterwards. No broker tells whether it has kept
// all, since its queue may overflow or be lost. So its backlog is judged as core-data is, by the silences in it.

// noteBacklog takes in an event from the bus, and reports whether the broker has kept it through an outage.
func (j *Journal) noteBacklog(item *pipeline.Item) (kept bool) {
	if !item.Durable {
		j.rhythm.Present.Fleeting = true
	}
	for _, s := range slices.Backward(j.stretches) {
		if !s.Open && item.Heard > s.End+int64(patience) {
			break
		}
		if s.Cause == FirstStart || s.Cause == Shed {
			continue
		}
		if j.rhythm.isFleeting() {
			j.setBacklog(s, nil)
			continue
		}
		if s.Backlog == nil {
			// It has no end, because a backlog may come before the broker has confirmed our subscriptions.
			all := event.Span{Start: s.Start, End: event.Always.End}
			j.setBacklog(s, &pass{Tolerated: j.rhythm.tolerated(s.Shared), Silences: []event.Span{all}})
		}
		sent := j.clocks.sentAt(item.Event)
		if sent < s.Start-leadIn || sent > s.End && !s.Open {
			continue
		}
		kept = true
		if sent >= s.Start {
			backlog := new(*s.Backlog)
			backlog.noteListening(sent)
			j.setBacklog(s, backlog)
		}
	}
	return kept
}

// setBacklog leaves it to publishBacklogs to tell of the change, which is then done once for a batch.
func (j *Journal) setBacklog(s *stretch, backlog *pass) {
	if s.Backlog != backlog {
		s.Backlog, s.backlogChanged, j.backlogsChanged = backlog, true, true
	}
}

func (j *Journal) publishBacklogs() {
	if !j.backlogsChanged {
		return
	}
	j.backlogsChanged = false
	for _, s := range j.stretches {
		if s.backlogChanged {
			s.backlogChanged = false
			j.changed(s)
		}
	}
}

// withoutBacklog returns the parts of some spans of the stretch that the broker's backlog has not filled.
func (s *stretch) withoutBacklog(spans []event.Span) (left []event.Span) {
	if s.Backlog == nil || s.Backlog.Latest == 0 && s.Shared {
		return spans
	}
	for _, silence := range s.Backlog.Silences {
		silence.End = min(silence.End, s.End)
		if silence.End-silence.Start <= s.Backlog.Tolerated {
			continue
		}
		for _, span := range spans {
			if span.Overlaps(silence) {
				left = append(left, event.Span{Start: max(span.Start, silence.Start), End: min(span.End, silence.End)})
			}
		}
	}
	return left
}

// isFilledByBus reports whether the broker's backlog leaves nothing of the stretch to fetch.
func (s *stretch) isFilledByBus() bool {
	return !s.Open && len(s.withoutBacklog([]event.Span{s.span()})) == 0
}
