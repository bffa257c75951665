package ingest

import (
	"bytes"
	"context"
	"slices"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
)

const (
	// maxPageBytes ends a page of dead letters early; the page's last letter may exceed it.
	maxPageBytes = 4 << 20
	// replayLetters is the most letters that a replay holds at once.
	replayLetters = 4096
)

// DeadLetters returns a page of dead letters, oldest first, and how many there are in all.
// A page of large ones holds fewer than limit.
func (q *Queue) DeadLetters(offset int64, limit int) ([]pipeline.Letter, int64, error) {
	letters, err := q.readLetters(0, limit, func(uint64) bool {
		offset--
		return offset < 0
	})
	return letters, q.pipeline.DeadLetters().Stats().Entries, err
}

func (q *Queue) readLetters(after uint64, limit int, wanted func(id uint64) bool) ([]pipeline.Letter, error) {
	letters, size := []pipeline.Letter{}, 0
	if limit <= 0 {
		return letters, nil
	}
	err := q.pipeline.DeadLetters().Scan(after, func(id uint64, value []byte) bool {
		if !wanted(id) {
			return true
		}
		letter, err := pipeline.ParseLetter(id, value)
		if err != nil {
			// It is shown as it is. Its payload is no event, so a replay leaves it.
			letter = pipeline.Letter{ID: id, Reason: err.Error(), Size: len(value), Payload: bytes.Clone(value)}
		}
		letters, size = append(letters, letter), size+len(value)
		return len(letters) < limit && size < maxPageBytes
	})
	return letters, err
}

// ReplayDeadLetters sends the letters with these ids, or all, through the pipeline
// again, as history. Those that fail again stay, with the new reason, and count as DeadLetters
// in the result; the rest are removed. One that is stored in part counts as both, and its
// rest is a new letter. After an error the result counts what was done.
func (q *Queue) ReplayDeadLetters(ctx context.Context, ids ...uint64) (Result, error) {
	q.replaying.Lock()
	defer q.replaying.Unlock()
	ids = slices.Sorted(slices.Values(ids))
	wanted := func(id uint64) bool {
		_, found := slices.BinarySearch(ids, id)
		return found || len(ids) == 0
	}
	var result Result
	var after uint64
	// Counting down leaves out the letters that arrive meanwhile.
	for left := q.pipeline.DeadLetters().Stats().Entries; left > 0; {
		letters, err := q.readLetters(after, int(min(left, replayLetters)), wanted)
		if err != nil || len(letters) == 0 {
			return result, err
		}
		if err := q.replay(ctx, letters, &result); err != nil {
			return result, err
		}
		after, left = letters[len(letters)-1].ID, left-int64(len(letters))
	}
	return result, nil
}

func (q *Queue) replay(ctx context.Context, letters []pipeline.Letter, result *Result) error {
	entries := make([]*entry, len(letters))
	for i, letter := range letters {
		entries[i] = newEntry(pipeline.Input{
			Topic: letter.Topic, ContentType: letter.ContentType, Payload: letter.Payload, Size: letter.Size,
			History: true, Replayed: &letters[i],
		})
	}
	if err := q.send(ctx, entries); err != nil {
		return err
	}
	var done []uint64
	reworded := map[uint64][]byte{}
	for i, e := range entries {
		letter := &letters[i]
		result.add(e.Fate, 1)
		if e.ReadingsDeadLettered > 0 {
			result.DeadLetters++
		}
		switch {
		case e.Fate != pipeline.DeadLettered:
			done = append(done, letter.ID)
		case e.Reason.Error() != letter.Reason && !letter.Time.IsZero(): // a damaged letter has no time
			letter.Reason = e.Reason.Error()
			reworded[letter.ID] = letter.Encode()
		}
	}
	if len(reworded) > 0 {
		if err := q.pipeline.DeadLetters().Replace(reworded); err != nil {
			return err
		}
	}
	if done == nil {
		return nil
	}
	return q.pipeline.DeadLetters().Remove(done...)
}

// ClearDeadLetters removes all dead letters.
func (q *Queue) ClearDeadLetters() error { return q.pipeline.DeadLetters().Clear() }
