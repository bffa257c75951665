// Package catchup keeps a record of the times in which the service was not listening to the bus, and
// fetches their events from core-data, which usually was.
//
// The Journal holds that record, as stretches of our own time. The Fetcher works through them.
package catchup

import (
	"time"

	"github.com/edgehistorian/app-historian/pkg/client"
)

// slack is how far the time at which an event was sent, as we work it out, may be from when it would have arrived.
const slack = int64(2 * time.Second)

// Settings is the section Historian.Catchup.
type Settings struct {
	Enabled bool
	// URL is core-data's. If it is empty, the registry is asked.
	URL string
}

// Validate names the first setting that is wrong.
func (s Settings) Validate() error {
	return client.ValidatePeerURL(s.URL, "http://edgex-core-data:59880")
}

func now() int64 { return time.Now().UnixNano() }
