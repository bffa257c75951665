package read

import (
	"slices"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/store/block"
)

// ArrivedLast returns a resource's last reading among those that came with
// or shortly before the last event of a stream, or an empty Row.
func ArrivedLast(view *store.View, stream *store.Stream, resource string) (Row, error) {
	var newest store.Ref
	err := view.Each(stream, event.At(stream.LastOrigin), func(ref store.Ref) error {
		if _, ok := ref.Find(resource); ok && (newest.Header == nil || ref.LastSeq > newest.LastSeq) {
			newest = ref
		}
		return nil
	})
	if err != nil || newest.Header == nil {
		return Row{}, err
	}
	b, err := view.Open(newest)
	if err != nil {
		return Row{}, err
	}
	index, _ := b.Find(resource)
	seqs, err := b.SeqsOf(index)
	if err != nil {
		return Row{}, err
	}
	parts := block.Parts{Columns: make([]bool, len(b.Columns)), NoEventIDs: true}
	parts.Columns[index] = true
	at := slices.Index(b.Seqs(0, b.Events), slices.Max(seqs))
	events, err := b.Decode(at, at+1, parts)
	if err != nil {
		return Row{}, err
	}
	e := &events[0]
	return Row{e, &e.Readings[len(e.Readings)-1]}, nil
}
