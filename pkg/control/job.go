package control

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/edgehistorian/app-historian/pkg/store"
)

const (
	mostRunning     = 64
	mostForestalled = 256
	// stopGrace is how long a stop waits for the answers to the calls under way.
	stopGrace = time.Second
)

// Request is a set as it was asked for.
type Request struct {
	// ID is the caller's, so that a resend is known as one. It is made up if it is empty.
	ID      string                     `json:"id"`
	Devices []string                   `json:"devices"`
	Command string                     `json:"command"`
	Values  map[string]json.RawMessage `json:"values"`
}

// body is what each device is sent.
func (r Request) body() []byte {
	body, _ := json.Marshal(r.Values) // they were read from JSON
	return body
}

func (r Request) asksTheSameAs(other Request) bool {
	return r.Command == other.Command && slices.Equal(r.Devices, other.Devices) && bytes.Equal(r.body(), other.body())
}

// JobState says whether a job runs, or how it ended.
type JobState string

// The states of a job. One that has ended may have devices that failed.
const (
	Running     JobState = "running"
	Finished    JobState = "finished"
	Cancelled   JobState = "cancelled"
	Interrupted JobState = "interrupted" // the service stopped, or control was switched off
)

// Job is a set, and what has become of it.
type Job struct {
	Request
	// Caller is the address that the request came from, and Created its time in Unix nanoseconds.
	Caller  string   `json:"caller"`
	Created int64    `json:"created"`
	State   JobState `json:"state"`
	// Results has one for each of the devices.
	Results []Result `json:"results,omitempty"`
}

// runningJob is a job that is in memory.
type runningJob struct {
	Job
	// ending is the state in which it will end.
	ending JobState
	// accepted is closed once the job is on record, or once refusal says why it never will be.
	accepted chan struct{}
	refusal  error
	ended    chan struct{}
}

// Set starts a job, unless the request is a resend, and returns once the job is on record. With wait,
// it returns once the job has ended. The job goes on if ctx ends. After any other error, no device is called.
func (c *Client) Set(ctx context.Context, request Request, caller string, wait bool) (Job, error) {
	job, err := c.admit(request, caller)
	if err != nil {
		return Job{}, err
	}
	if job == nil {
		earlier, err := c.history.find(request.ID)
		if err == nil && !earlier.asksTheSameAs(request) {
			return Job{}, errOtherRequest(request.ID)
		}
		return earlier, err
	}
	until := job.accepted
	if wait {
		until = job.ended
	}
	select {
	case <-until:
		return c.snapshot(job), job.refusal
	case <-ctx.Done():
		return Job{}, ctx.Err()
	}
}

func errOtherRequest(id string) error {
	return fmt.Errorf("%w: the job %q has other devices, or another command or values", ErrConflict, id)
}

// admit returns the job that serves a request, or nil if that has ended and is on record.
func (c *Client) admit(request Request, caller string) (*runningJob, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if job := c.findRunning(request.ID); job != nil {
		if !job.asksTheSameAs(request) {
			return nil, errOtherRequest(request.ID)
		}
		return job, nil
	}
	// Without an id, a resend can be told only while the first is the latest job, and still runs.
	if request.ID == "" && c.latest != nil && c.latest.ending == Finished && c.latest.asksTheSameAs(request) {
		return c.latest, nil
	}
	switch {
	case c.history.has(request.ID):
		return nil, nil
	case slices.Contains(c.forestalled, request.ID):
		return nil, fmt.Errorf("%w: the job %q was cancelled before it came", ErrConflict, request.ID)
	case !c.IsOn():
		return nil, ErrOff
	case c.closed:
		return nil, store.ErrClosed
	case len(c.running) == mostRunning:
		return nil, ErrBusy
	}
	request.ID = cmp.Or(request.ID, uuid.NewString())
	job := &runningJob{
		Job:    Job{Request: request, Caller: caller, Created: time.Now().UnixNano(), State: Running},
		ending: Finished, accepted: make(chan struct{}), ended: make(chan struct{}),
	}
	for _, device := range request.Devices {
		job.Results = append(job.Results, Result{Device: device, State: Waiting})
	}
	c.running, c.latest = append(c.running, job), job
	c.jobs.Go(func() { c.run(job) })
	return job, nil
}

// findRunning needs c.mu.
func (c *Client) findRunning(id string) *runningJob {
	for _, job := range c.running {
		if job.ID == id {
			return job
		}
	}
	return nil
}

func (c *Client) isRunning(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.findRunning(id) != nil
}

func (c *Client) snapshot(job *runningJob) Job {
	c.mu.Lock()
	defer c.mu.Unlock()
	copied := job.Job
	copied.Results = slices.Clone(job.Results)
	return copied
}

// Job returns a job as it now is.
func (c *Client) Job(id string) (Job, error) {
	c.mu.Lock()
	job := c.findRunning(id)
	c.mu.Unlock()
	if job != nil {
		return c.snapshot(job), nil
	}
	return c.history.find(id)
}

// Jobs returns a page of the jobs on record, newest first, and how many there are.
func (c *Client) Jobs(offset, limit int) (page []Job, total int, err error) {
	ids, err := c.history.ids()
	if err != nil {
		return nil, 0, err
	}
	page = []Job{}
	for i := offset; i < len(ids) && len(page) < limit; i++ {
		job, err := c.Job(ids[i])
		if errors.Is(err, ErrNotFound) {
			break // the rest have just made way for a new one
		}
		if err != nil {
			return nil, 0, err
		}
		page = append(page, job)
	}
	return page, len(ids), nil
}

// Cancel spares the devices that a job has yet to call. The calls under way go on, so that their outcome is known.
// A cancel may overtake its set, so an id that is not found can no longer be used.
func (c *Client) Cancel(id string) (Job, error) {
	c.mu.Lock()
	job := c.findRunning(id)
	if job != nil {
		c.stop(job, Cancelled)
	} else if !c.history.has(id) {
		c.forestalled = append(c.forestalled[max(0, len(c.forestalled)+1-mostForestalled):], id)
	}
	c.mu.Unlock()
	return c.Job(id)
}

// stop makes a job call no more devices. It needs c.mu.
func (c *Client) stop(job *runningJob, ending JobState) {
	for i := range job.Results {
		if job.Results[i].State == Waiting {
			job.Results[i].end(NotTried, nil)
			job.ending = ending
		}
	}
	c.changed.Broadcast()
}

// Close interrupts the running jobs, and returns once they are on record.
func (c *Client) Close() {
	c.mu.Lock()
	c.closed = true
	for _, job := range c.running {
		c.stop(job, Interrupted)
	}
	c.mu.Unlock()
	grace := time.AfterFunc(stopGrace, c.abortCalls)
	defer grace.Stop()
	c.jobs.Wait()
}
