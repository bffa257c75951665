package pipeline

import "github.com/edgehistorian/app-historian/pkg/store"

// A Listener follows what is heard on the bus, to tell after a crash where the gap begins.
type Listener interface {
	// Hear is given each batch, in order, before it is written, and again if that fails. It must not keep the items.
	Hear(items []*Item)
	// Record may add to a commit. Once that has landed, all that Hear was given is settled.
	Record(*store.Tx)
}

// SetListener must be called after UseRules, and before any event.
func (p *Pipeline) SetListener(listener Listener) { p.listener = listener }
