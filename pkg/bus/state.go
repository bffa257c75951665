package bus

import (
	"slices"
	"time"
)

// maxOutages is how many outages State remembers.
const maxOutages = 32

// State is what the client knows of its connection.
type State struct {
	Disabled bool   `json:"disabled,omitempty"`
	Type     string `json:"type"`
	Address  string `json:"address"`
	// Connected is true once the broker has confirmed every subscription.
	Connected bool `json:"connected"`
	// Protocol is what the present or last connection spoke, such as "MQTT 5".
	Protocol string `json:"protocol,omitempty"`
	// Outages are the most recent ones, oldest first. OutageCount counts all since the start.
	Outages     []Outage `json:"outages"`
	OutageCount int64    `json:"outageCount"`
	BytesIn     int64    `json:"bytesIn"`
	BytesOut    int64    `json:"bytesOut"`
	// Ignored counts messages on topics that we no longer subscribe to, and those after StopReceiving
	// that the broker will not send again.
	Ignored int64 `json:"ignored"`
	// Unread names a Redis stream that we are not allowed to read, if there is one.
	Unread string `json:"unread,omitempty"`
}

// An Outage is a time without a connection. End is zero while it lasts.
type Outage struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	Cause string    `json:"cause"`
	// LastError is why the latest try to connect failed, where that differs from Cause.
	LastError string `json:"lastError,omitempty"`
}

// State returns a copy of the present state.
func (c *Client) State() State {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.state
	state.Outages = append([]Outage{}, state.Outages...)
	state.BytesIn, state.BytesOut, state.Ignored = c.traffic.in.Load(), c.traffic.out.Load(), c.ignored.Load()
	return state
}

func (s *State) openOutage() *Outage {
	if n := len(s.Outages); n > 0 && s.Outages[n-1].End.IsZero() {
		return &s.Outages[n-1]
	}
	return nil
}

func (s *State) recordUp(protocol string) {
	s.Connected, s.Protocol = true, protocol
	if outage := s.openOutage(); outage != nil {
		outage.End = time.Now()
	}
}

// recordDown reports whether the cause is news, and so worth a log line.
func (s *State) recordDown(cause string) bool {
	s.Connected = false
	outage := s.openOutage()
	if outage == nil {
		s.OutageCount++
		s.Outages = append(s.Outages, Outage{Start: time.Now(), Cause: cause})
		s.Outages = slices.Delete(s.Outages, 0, max(0, len(s.Outages)-maxOutages))
		return true
	}
	if cause == outage.Cause {
		return false
	}
	news := outage.LastError == ""
	outage.LastError = cause
	return news
}
