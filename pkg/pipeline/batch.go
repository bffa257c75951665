package pipeline

import "github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"

// maxSharedBatch is the size past which a batch takes in no further group.
const maxSharedBatch = 2 << 20

// A batch is what one fsync covers.
type batch struct {
	items []*Item
	size  int

	// These are guarded by Pipeline.writing.
	written bool
	err     error
}

// Batch adds what the group has to write to the batch that the next Sink
// commits. Calls that arrive while the disk is busy thus share one fsync, and a
// lone call waits for nobody. Sink must follow it directly.
func (p *Pipeline) Batch(_ interfaces.AppFunctionContext, data any) (bool, any) {
	return p.apply(batchStage, data, func(g *Group) error {
		if g.batch = nil; g.settled() {
			return nil
		}
		p.gathering.Lock()
		defer p.gathering.Unlock()
		if p.open == nil || p.open.size >= maxSharedBatch {
			p.open = &batch{items: make([]*Item, 0, len(g.Items))}
		}
		g.batch = p.open
		for _, item := range g.Items {
			if !item.Settled() {
				g.batch.items = append(g.batch.items, item)
				g.batch.size += len(item.Payload)
			}
		}
		return nil
	})
}

// seal makes later groups join another batch.
func (p *Pipeline) seal(b *batch) {
	p.gathering.Lock()
	defer p.gathering.Unlock()
	if p.open == b {
		p.open = nil
	}
}
