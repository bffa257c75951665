package control

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"
)

// run takes a job from its check to its end.
func (c *Client) run(job *runningJob) {
	defer close(job.ended)
	core, err := c.accept(job)
	if err != nil {
		job.refusal = err
		c.retire(job)
		close(job.accepted)
		return
	}
	close(job.accepted)
	body, shown := job.body(), withoutSecrets(job.Request)
	forEach(job.Devices, func(i int, _ string) {
		if c.awaitTurn(job, i) {
			c.callDevice(core, job, i, body, shown)
		}
	})

	ended := c.snapshot(job)
	ended.State = job.ending // no device waits any more, so nothing changes it
	if err := c.history.end(ended); err != nil {
		c.services.Log.Errorf("The end of the job %s is not on record: %v", job.ID, err)
	}
	c.retire(job)
}

// accept checks a job, and puts it on record.
func (c *Client) accept(job *runningJob) (caller, error) {
	core, err := c.coreCommand(c.calls)
	if err != nil {
		return core, err
	}
	unchecked, err := c.checkFields(c.calls, core, job.Request)
	if err != nil {
		return core, err
	}
	c.mu.Lock()
	for i, cause := range unchecked {
		if cause != nil && job.Results[i].State == Waiting {
			job.Results[i].end(Failed, cause)
		}
	}
	c.changed.Broadcast()
	c.mu.Unlock()
	if err := c.history.add(c.snapshot(job), c.isRunning); err != nil {
		return core, fmt.Errorf("nothing was set, as it cannot be put on record: %w", err)
	}
	return core, nil
}

func (c *Client) retire(job *runningJob) {
	c.mu.Lock()
	defer c.mu.Unlock()
	job.State = job.ending
	c.running = slices.DeleteFunc(c.running, func(other *runningJob) bool { return other == job })
	if c.latest == job {
		c.latest = nil
	}
	c.changed.Broadcast()
}

// awaitTurn waits until earlier jobs are done with a device, so that the value that was
// asked for last is the one that stays. It reports whether the device is still to be called.
func (c *Client) awaitTurn(job *runningJob, i int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	result := &job.Results[i]
	isPending := func(r Result) bool { return r.Device == result.Device && (r.State == Waiting || r.State == Calling) }
	needsDevice := func(earlier *runningJob) bool { return slices.ContainsFunc(earlier.Results, isPending) }
	for result.State == Waiting && slices.ContainsFunc(c.running[:slices.Index(c.running, job)], needsDevice) {
		c.changed.Wait()
	}
	if !c.IsOn() {
		c.stop(job, Interrupted)
	}
	if result.State != Waiting {
		return false
	}
	result.State = Calling
	return true
}

// callDevice makes a call only once it is on record.
func (c *Client) callDevice(core caller, job *runningJob, i int, body, shown []byte) {
	log := c.services.Log
	result := Result{Device: job.Devices[i], State: Calling, Called: time.Now().UnixNano()}
	if err := c.history.note(job.ID, i, result); err != nil {
		result.Called = 0
		result.end(NotTried, fmt.Errorf("the call cannot be put on record: %w", err))
	} else {
		log.Infof("%s sets the command %q of %q to %.1000s (job %s)",
			job.Caller, job.Command, result.Device, shown, job.ID)
		result.end(core.set(c.calls, result.Device, job.Command, body))
	}
	log.Infof("The command %q of %q: %s (job %s)", job.Command, result.Device, result.State, job.ID)
	if err := c.history.note(job.ID, i, result); err != nil {
		log.Errorf("The outcome for %q of the job %s is not on record: %v", result.Device, job.ID, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	job.Results[i] = result
	c.changed.Broadcast()
}

var secretName = regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|key$`)

// withoutSecrets gives a request's values for the service's log, which more people read than the record of jobs.
func withoutSecrets(request Request) []byte {
	request.Values = maps.Clone(request.Values)
	for field := range request.Values {
		if secretName.MatchString(field) {
			request.Values[field] = json.RawMessage(`"(hidden)"`)
		}
	}
	return request.body()
}
