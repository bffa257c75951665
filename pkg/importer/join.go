package importer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// imported is the profile and the source of a table's events.
const imported = "import"

// mostJoined bounds the rows that become one event, and their bytes.
const mostJoined, mostJoinedBytes = 1000, 1 << 20

// joiner makes an event of each run of readings with one device and time.
type joiner struct {
	*file
	visit visitor
	event event.Event
	size  int
	ids   namer
}

func (f *file) join(visit visitor) *joiner {
	f.lines = f.lines[:0]
	return &joiner{file: f, visit: visit, event: event.Event{Profile: imported, Source: imported}}
}

// begin readies the event for a row's readings. With apart, the row gets an event of its own.
func (j *joiner) begin(line int, device string, origin int64, apart bool) error {
	if strings.TrimSpace(device) == "" || len(device) > wire.MaxName {
		return lineError{line, fmt.Errorf("a device needs a name of 1 to %d bytes", wire.MaxName)}
	}
	if origin == 0 && j.options.Start == "" {
		return lineError{line, errors.New("the first instant of 1970 stands for no time in EdgeX")}
	}
	e := &j.event
	if apart || origin != e.Origin || device != e.Device || len(e.Readings) >= mostJoined || j.size > mostJoinedBytes {
		if err := j.flush(); err != nil {
			return err
		}
	}
	e.Device, e.Origin = device, origin
	return nil
}

func (j *joiner) add(line int, r event.Reading) {
	r.Origin = j.event.Origin
	j.event.Readings = append(j.event.Readings, r)
	j.lines = append(j.lines, line)
	j.size += len(r.Value) + len(r.Tags)
}

func (j *joiner) flush() error {
	e := &j.event
	if len(e.Readings) == 0 {
		return nil
	}
	e.ID = j.ids.id(e)
	err := j.visit(e, true)
	e.Readings, j.lines, j.size = e.Readings[:0], j.lines[:0], 0
	return err
}

// joinNames makes one name of the parts that tell a series apart.
func joinNames(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "." + second
}

// withTag adds to a JSON object of tags, which may be "".
func withTag(tags, name, value string) string {
	object := []byte("{")
	if tags != "" {
		object = append([]byte(tags[:len(tags)-1]), ',')
	}
	object = append(wire.AppendString(object, name), ':')
	return string(append(wire.AppendString(object, value), '}'))
}

// renamer puts Options.Device in place of the one device that a file names.
type renamer struct{ to, from string }

func (r *renamer) device(named string) (string, error) {
	switch {
	case r.to == "":
		return named, nil
	case r.from == "":
		r.from = strings.Clone(named)
	case named != "" && named != r.from:
		return "", fmt.Errorf("the file has several devices, such as %q and %q, which --device would merge; "+
			"leave it out", r.from, named)
	}
	return r.to, nil
}
