package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store"
)

// noName is in a list of names that selects nothing, since an empty list selects all.
const noName = ""

// Select turns the patterns among a filter's names into the names that they match, and keeps only the
// devices that have all the labels. A name that exists stands for itself, even if it has a * in it.
func (e *Engine) Select(ctx context.Context, f event.Filter, labels []string) (event.Filter, error) {
	if len(labels) > 0 || slices.ContainsFunc(f.Devices, isPattern) {
		devices, err := e.deviceNames()
		if err != nil {
			return f, err
		}
		f.Devices = expand(f.Devices, devices, func(name string) bool { return e.hasLabels(name, labels) })
	}
	if slices.ContainsFunc(f.Resources, isPattern) {
		resources := map[string]bool{}
		all := whole(event.Filter{Devices: f.Devices, Span: event.Always})
		if _, err := e.EachSeries(ctx, all, func(s Series) { resources[s.Resource] = true }); err != nil {
			return f, err
		}
		f.Resources = expand(f.Resources, resources, func(string) bool { return true })
	}
	return f, nil
}

func isPattern(name string) bool { return strings.Contains(name, "*") }

// deviceNames returns those that have readings or rollups, and those that core-metadata has told of.
func (e *Engine) deviceNames() (map[string]bool, error) {
	return viewing(e, nil, func(view *store.View) (map[string]bool, error) {
		names := map[string]bool{}
		for _, stream := range view.Streams {
			names[stream.Device] = true
		}
		for _, device := range e.catalog.Devices() {
			names[device.Name] = true
		}
		rolled, err := view.RolledSeries(event.Filter{Span: event.Always})
		for _, series := range rolled {
			names[series.Device] = true
		}
		return names, err
	})
}

func (e *Engine) hasLabels(name string, labels []string) bool {
	device := e.catalog.Device(name)
	return !slices.ContainsFunc(labels, func(label string) bool {
		return device == nil || !slices.Contains(device.Labels, label)
	})
}

// expand returns, in order, the existing names that are asked for and admitted. If none is asked for, all are.
func expand(asked []string, existing map[string]bool, admits func(string) bool) []string {
	chosen := map[string]bool{}
	if len(asked) == 0 {
		chosen = existing
	}
	for _, name := range asked {
		if existing[name] || !isPattern(name) {
			chosen[name] = true
			continue
		}
		for candidate := range existing {
			if event.Pattern(name).Matches(candidate) {
				chosen[candidate] = true
			}
		}
	}
	maps.DeleteFunc(chosen, func(name string, _ bool) bool { return !admits(name) })
	if len(chosen) == 0 {
		return []string{noName}
	}
	return slices.Sorted(maps.Keys(chosen))
}
