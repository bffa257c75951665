package metadata

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"time"

	"github.com/edgehistorian/app-historian/pkg/meaning"
)

var errReadsNothing = errors.New("names nothing readable in its profile")

// A profile is what a device profile says can be read.
type profile struct {
	Resources map[string]meaning.Resource `json:"resources"`
	// Commands gives the resources that each device command reads.
	Commands map[string][]string `json:"commands"`
}

// A schedule is a list of auto events applied to a profile. Devices that are set up alike share one.
type schedule struct {
	autoEvents []autoEvent
	resources  map[string]meaning.Resource
	// problem tells of the first auto event that reads nothing, or that the profile is unknown.
	problem string
}

// newSchedule takes nil for a profile that is unknown.
func newSchedule(p *profile, autoEvents []autoEvent) *schedule {
	s := &schedule{autoEvents: autoEvents}
	if p == nil {
		s.problem = "its profile is unknown"
		return s
	}
	s.resources = maps.Clone(p.Resources)
	for _, auto := range autoEvents {
		if err := s.add(p, auto); err != nil && s.problem == "" {
			s.problem = fmt.Sprintf("its auto event for %.100q %v", auto.SourceName, err)
		}
	}
	return s
}

func (s *schedule) add(p *profile, auto autoEvent) error {
	interval, err := time.ParseDuration(auto.Interval) // as a device service does
	if err != nil || interval <= 0 {
		return fmt.Errorf("has the interval %.30q, which is no duration above 0", auto.Interval)
	}
	names := p.readBy(auto.SourceName)
	if len(names) == 0 {
		return errReadsNothing
	}
	sampling := meaning.Polled
	if auto.OnChange {
		sampling = meaning.OnChange
	}
	for _, name := range names {
		resource := s.resources[name]
		if overrules(sampling, interval, resource) {
			resource.Sampling = sampling
			resource.Interval = interval
			s.resources[name] = resource
		}
	}
	return nil
}

// overrules chooses among the auto events that read one resource. A poll beats a report on change,
// because it promises a reading in each interval, so that silence is a gap. Of two alike the faster counts.
func overrules(sampling meaning.Sampling, interval time.Duration, present meaning.Resource) bool {
	if sampling == present.Sampling {
		return interval < present.Interval
	}
	return present.Sampling != meaning.Polled
}

// readBy resolves a source as a device service does. It is a device command if there is one of
// that name. Otherwise it is a resource's name, and also a regular expression for whole names.
func (p *profile) readBy(source string) []string {
	if names, ok := p.Commands[source]; ok {
		return names
	}
	if _, ok := p.Resources[source]; ok && regexp.QuoteMeta(source) == source {
		return []string{source} // a profile may have thousands of resources, each with its auto event
	}
	pattern, err := regexp.CompilePOSIX(source)
	var names []string
	for name := range p.Resources {
		if name == source || err == nil && pattern.FindString(name) == name {
			names = append(names, name)
		}
	}
	return names
}
