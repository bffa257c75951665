package control

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	// table holds each job under its number, and each result under that number, a slash and the device's place.
	table = "control-jobs"

	// The oldest jobs make way once there are more than these.
	mostJobs  = 1000
	mostBytes = 8 << 20
	// resultBytes is what a result counts as.
	resultBytes = 512
)

// history is the record of jobs in the store.
type history struct {
	store *store.Store
	// unreadable is why the record could not be loaded. A resend could then not be told, so nothing is set.
	unreadable error

	adding sync.Mutex // is held to add a job, which takes a write to the disk
	mu     sync.Mutex // guards the list
	jobs   []entry    // oldest first; replaced, never changed
}

// entry is what memory holds of a job.
type entry struct {
	id             string
	number         uint64
	devices, bytes int
}

func newEntry(job *Job, number uint64, encoded []byte) entry {
	return entry{job.ID, number, len(job.Devices), len(encoded) + len(job.Devices)*resultBytes}
}

func (e entry) key() string { return fmt.Sprintf("%016x", e.number) }

func (e entry) resultKey(device int) string { return e.key() + "/" + strconv.Itoa(device) }

func loadHistory(s *store.Store) *history {
	h := &history{store: s}
	err := h.scan("", func(key string, value []byte) (bool, error) {
		if strings.Contains(key, "/") {
			return true, nil
		}
		var job Job
		number, err := strconv.ParseUint(key, 16, 64)
		err = errors.Join(err, json.Unmarshal(value, &job))
		h.jobs = append(h.jobs, newEntry(&job, number, value))
		return true, err
	})
	if err != nil {
		h.unreadable = fmt.Errorf("read the record of jobs: %w", err)
	}
	return h
}

func (h *history) scan(from string, visit func(key string, value []byte) (goOn bool, err error)) error {
	view, err := h.store.Tables()
	if err != nil {
		return err
	}
	defer view.Close()
	var visitErr error
	err = view.Scan(table, from, func(key string, value []byte) (goOn bool) {
		goOn, visitErr = visit(key, value)
		return goOn && visitErr == nil
	})
	return errors.Join(err, visitErr)
}

func (h *history) entries() []entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.jobs
}

func (h *history) entryOf(id string) (entry, bool) {
	for _, e := range slices.Backward(h.entries()) {
		if e.id == id {
			return e, true
		}
	}
	return entry{}, false
}

func (h *history) has(id string) bool {
	_, found := h.entryOf(id)
	return found
}

// ids lists the jobs, newest first.
func (h *history) ids() (ids []string, err error) {
	for _, e := range slices.Backward(h.entries()) {
		ids = append(ids, e.id)
	}
	return ids, h.unreadable
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // jobs and results hold nothing that could fail
	return encoded
}

func encodeWithoutResults(job Job) []byte {
	job.Results = nil
	return encode(job)
}

// add records a job and the devices that have failed already. The oldest jobs make way, unless they still run.
func (h *history) add(job Job, isRunning func(id string) bool) error {
	if h.unreadable != nil {
		return h.unreadable
	}
	h.adding.Lock()
	defer h.adding.Unlock()
	earlier := h.entries()
	encoded := encodeWithoutResults(job)
	added := newEntry(&job, 1, encoded)
	count, bytes := len(earlier)+1, added.bytes
	for _, e := range earlier {
		added.number = e.number + 1
		bytes += e.bytes
	}
	var kept, removed []entry
	for _, e := range earlier {
		if count <= mostJobs && bytes <= mostBytes || isRunning(e.id) {
			kept = append(kept, e)
			continue
		}
		removed = append(removed, e)
		count, bytes = count-1, bytes-e.bytes
	}
	err := h.store.Update(func(t *store.Tx) error {
		for _, e := range removed {
			t.Remove(table, e.key())
			for i := range e.devices {
				t.Remove(table, e.resultKey(i))
			}
		}
		t.Put(table, added.key(), encoded)
		for i, result := range job.Results {
			if result.State == Failed {
				t.Put(table, added.resultKey(i), encode(result))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.jobs = append(kept, added) //nolint:gocritic // kept is a new list
	return nil
}

// note records the state of one device of a running job. It is on the disk when it returns.
func (h *history) note(id string, device int, result Result) error {
	e, _ := h.entryOf(id)
	return h.put(e.resultKey(device), encode(result))
}

// end records how a running job has ended.
func (h *history) end(job Job) error {
	e, _ := h.entryOf(job.ID)
	return h.put(e.key(), encodeWithoutResults(job))
}

func (h *history) put(key string, value []byte) error {
	return h.store.Update(func(t *store.Tx) error {
		t.Put(table, key, value)
		return nil
	})
}

var errStopped = errors.New("the device may have acted: the service stopped before the answer was on record")

// find reads a job that does not run. What the record shows as under way was cut off by a crash.
func (h *history) find(id string) (job Job, err error) {
	notFound := fmt.Errorf("%w: %q", ErrNotFound, id)
	e, found := h.entryOf(id)
	if !found {
		return job, cmp.Or(h.unreadable, notFound)
	}
	results := map[string]Result{}
	err = h.scan(e.key(), func(key string, value []byte) (bool, error) {
		if key == e.key() {
			return true, json.Unmarshal(value, &job)
		}
		if !strings.HasPrefix(key, e.key()) {
			return false, nil
		}
		var result Result
		err := json.Unmarshal(value, &result)
		results[result.Device] = result
		return true, err
	})
	if err != nil || job.ID == "" {
		return Job{}, cmp.Or(err, notFound)
	}
	if job.State == Running {
		job.State = Interrupted
	}
	for _, device := range job.Devices {
		result, wasNoted := results[device]
		if !wasNoted {
			result = Result{Device: device, State: NotTried}
		} else if result.State == Calling {
			result.end(Unknown, errStopped)
		}
		job.Results = append(job.Results, result)
	}
	return job, nil
}
