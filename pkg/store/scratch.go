package store

import (
	"github.com/edgehistorian/app-historian/pkg/store/block"
	"github.com/edgehistorian/app-historian/pkg/store/record"
)

// mostScratchKept stops a block of images from pinning its memory.
const mostScratchKept = 256 << 10

// Scratch is memory for the pages of one block at a time, which spares a reader of many blocks garbage, and reading a page twice.
type Scratch struct {
	pages []byte
	last  window // the pages read last, at the end of pages
}

// OpenIn is Open for a block that, with all strings read from it, is not used after the next call.
func (s snapshot) OpenIn(scratch *Scratch, ref Ref) (*block.Block, error) {
	if ref.number == 0 {
		return s.Open(ref)
	}
	if scratch.pages, scratch.last = scratch.pages[:0], (window{}); cap(scratch.pages) > mostScratchKept {
		scratch.pages = nil
	}
	return block.Open(ref.Header, func(offset, size int) ([]byte, error) {
		if offset+size > ref.Size {
			return nil, record.ErrMalformed
		}
		if err := scratch.hold(s, ref, offset, offset+size); err != nil {
			return nil, err
		}
		return scratch.last.data[offset-scratch.last.offset:][:size], nil
	})
}

// hold makes last cover [start, end), going on from it if they meet.
func (c *Scratch) hold(s snapshot, ref Ref, start, end int) error {
	if start < c.last.offset || start > c.last.offset+len(c.last.data) {
		c.last = window{offset: start / pageSize * pageSize}
	}
	for at := c.last.offset + len(c.last.data); at < end; at += pageSize {
		page, err := s.page(ref, at/pageSize)
		if err != nil {
			return err
		}
		c.pages = append(c.pages, page...)
		c.last.data = c.pages[len(c.pages)-len(page)-len(c.last.data):]
	}
	return nil
}
