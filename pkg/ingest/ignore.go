package ingest

import (
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

// Ignore takes a message that is not meant for us. It waits its turn, since an acknowledgement covers all before it.
func (q *Queue) Ignore(m bus.Message) {
	e := newEntry(pipeline.Input{Topic: m.Topic})
	e.receipt, e.urgent = m.Receipt, m.Waiting
	e.Fate, e.ignored = pipeline.Dropped, true
	q.admit(e)
}
