package catchup

import (
	"slices"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/event"
)

// serviceLevel is the place of the device service's name in an event's topic.
const serviceLevel = 2

// wouldHear reports whether the event was published on a topic that we subscribe to. core-data does not keep
// the device service's name, so a filter that names one is taken to admit the devices that the store has.
func (f *Fetcher) wouldHear(e *event.Event) bool {
	for _, filter := range f.Topics {
		levels := strings.Split(filter, "/")
		if !matches(levels, e.Profile, e.Device, e.Source) &&
			!matches(levels, common.URLEncode(e.Profile), common.URLEncode(e.Device), common.URLEncode(e.Source)) {
			continue
		}
		namesService := len(levels) > serviceLevel && levels[serviceLevel] != "+" && levels[serviceLevel] != "#"
		if !namesService || f.hasDevice(e.Device) {
			return true
		}
	}
	return false
}

// matches leaves the service's name out of the comparison.
func matches(filter []string, names ...string) bool {
	topic := slices.Concat([]string{"events", "device", ""}, strings.Split(strings.Join(names, "/"), "/"))
	for i, level := range filter {
		if level == "#" {
			return true
		}
		if i == len(topic) || level != "+" && i != serviceLevel && level != topic[i] {
			return false
		}
	}
	return len(filter) == len(topic)
}

func (f *Fetcher) hasDevice(name string) bool {
	view, err := f.Store.View([]string{name})
	if err != nil {
		return false
	}
	defer view.Close()
	return len(view.Streams) > 0
}
