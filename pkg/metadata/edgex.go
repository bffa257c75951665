package metadata

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/meaning"
)

// These types hold what we use of core-metadata's JSON, which is the same in EdgeX 3.1 and 4.0.
// A device's protocols may hold passwords, and are never kept.

type edgexDevice struct {
	Name           string
	Description    string
	ProfileName    string
	ServiceName    string
	Labels         []string
	AdminState     string
	OperatingState string
	AutoEvents     []autoEvent
	Modified       int64 // in Unix milliseconds
}

// autoEvent leaves out 4.0's onChangeThreshold: a value that is sent past a threshold is still sent on change.
type autoEvent struct {
	SourceName string `json:"sourceName"`
	Interval   string `json:"interval"`
	OnChange   bool   `json:"onChange,omitempty"`
}

type edgexProfile struct {
	Name            string
	DeviceResources []struct {
		Name        string
		Description string
		Properties  struct {
			ValueType, ReadWrite, Units string
			Minimum, Maximum            *float64
		}
	}
	DeviceCommands []struct {
		Name, ReadWrite    string
		ResourceOperations []struct{ DeviceResource string }
	}
}

var errNoName = errors.New("it has no name")

// parseDevice gives the name, if there is one, also with an error.
func parseDevice(text json.RawMessage) (device edgexDevice, err error) {
	err = json.Unmarshal(text, &device) // which reads on past a field of the wrong type
	if err == nil && device.Name == "" {
		err = errNoName
	}
	if err != nil {
		err = fmt.Errorf("the device %.100q cannot be read: %w", device.Name, err)
	}
	return device, err
}

// parseProfile gives the name, if there is one, also with an error.
func parseProfile(text json.RawMessage) (name string, p *profile, err error) {
	var edgex edgexProfile
	err = json.Unmarshal(text, &edgex)
	if err == nil && edgex.Name == "" {
		err = errNoName
	}
	if err != nil {
		return edgex.Name, nil, fmt.Errorf("the profile %.100q cannot be read: %w", edgex.Name, err)
	}

	p = &profile{Resources: map[string]meaning.Resource{}, Commands: map[string][]string{}}
	for _, r := range edgex.DeviceResources {
		if r.Properties.ReadWrite == common.ReadWrite_W {
			continue
		}
		p.Resources[r.Name] = meaning.Resource{
			Type:        r.Properties.ValueType,
			Units:       r.Properties.Units,
			Description: r.Description,
			Minimum:     r.Properties.Minimum,
			Maximum:     r.Properties.Maximum,
		}
	}
	for _, command := range edgex.DeviceCommands {
		var reads []string
		for _, operation := range command.ResourceOperations {
			_, isReadable := p.Resources[operation.DeviceResource]
			if isReadable && command.ReadWrite != common.ReadWrite_W {
				reads = append(reads, operation.DeviceResource)
			}
		}
		p.Commands[command.Name] = reads
	}
	return edgex.Name, p, nil
}
