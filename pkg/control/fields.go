package control

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/client"
)

// A device service writes every field of a command. It fills those that a request leaves out
// from the profile's defaults, not from the device. So a set must give them all.

// checkFields refuses a request that leaves out a field of any of its devices.
// Otherwise it returns, for each device whose fields could not be found out, the reason.
func (c *Client) checkFields(ctx context.Context, core caller, request Request) (unchecked []error, err error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	fields := make([][]string, len(request.Devices))
	unchecked = make([]error, len(request.Devices))
	forEach(request.Devices, func(i int, device string) {
		fields[i], unchecked[i] = c.fieldsOf(ctx, core, device, request.Command)
		if errors.Is(unchecked[i], errNoAnswer) {
			giveUp(unchecked[i]) // each of the others would wait as long
			unchecked[i] = context.Cause(ctx)
		}
	})
	for i, device := range request.Devices {
		var missing []string
		for _, field := range fields[i] {
			value, isGiven := request.Values[field]
			if !isGiven || string(value) == "null" {
				missing = append(missing, strconv.Quote(field))
			}
		}
		if len(missing) > 0 {
			return nil, fmt.Errorf("%w: values lacks %s. The command %q of %q writes all its fields, "+
				"and would reset those that are left out to their defaults",
				ErrIncomplete, strings.Join(missing, ", "), request.Command, device)
		}
	}
	return unchecked, nil
}

// fieldsOf returns the resources that a command writes.
func (c *Client) fieldsOf(ctx context.Context, core caller, device, name string) (fields []string, err error) {
	var reply struct{ DeviceCoreCommand Device }
	if err := core.get(ctx, devicePath(device), &reply); err != nil {
		return nil, err
	}
	commands := reply.DeviceCoreCommand.Commands
	at := slices.IndexFunc(commands, func(command Command) bool { return command.Name == name })
	if at < 0 {
		return c.hiddenFieldsOf(ctx, reply.DeviceCoreCommand.Profile, name)
	}
	for _, parameter := range commands[at].Parameters {
		fields = append(fields, parameter.Resource)
	}
	return fields, nil
}

// hiddenFieldsOf reads the profile, for a command that core-command does not list but would pass on.
func (c *Client) hiddenFieldsOf(ctx context.Context, profile, name string) (fields []string, err error) {
	const unlisted = "the device lists no command %q"
	metadata, err := c.callerOf(ctx, c.services.Metadata)
	if errors.Is(err, client.ErrNoAddress) {
		return nil, fmt.Errorf(unlisted+"; if it is a hidden one, set HISTORIAN_METADATA_URL", name)
	}
	if err != nil {
		return nil, fmt.Errorf(unlisted+", and core-metadata cannot be asked for hidden ones: %w", name, err)
	}
	var reply struct {
		Profile struct {
			DeviceResources []struct{ Name string }
			DeviceCommands  []struct {
				Name               string
				ResourceOperations []struct{ DeviceResource string }
			}
		}
	}
	path := common.ApiDeviceProfileRoute + "/name/" + url.PathEscape(profile)
	if err := metadata.call(ctx, http.MethodGet, path, nil, &reply); err != nil {
		return nil, fmt.Errorf(unlisted+", and core-metadata, asked for hidden ones, %w", name, err)
	}
	for _, command := range reply.Profile.DeviceCommands {
		if command.Name != name {
			continue
		}
		for _, operation := range command.ResourceOperations {
			fields = append(fields, operation.DeviceResource)
		}
		return fields, nil
	}
	for _, resource := range reply.Profile.DeviceResources {
		if resource.Name == name {
			return []string{name}, nil
		}
	}
	return nil, fmt.Errorf("the device has no command %q", name)
}
