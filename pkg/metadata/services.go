package metadata

import (
	"context"
	"encoding/json"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/models"

	"github.com/edgehistorian/app-historian/pkg/client"
)

// A locked device service reads none of its devices, but core-metadata leaves their own state as it is.

type edgexService struct {
	Name       string
	AdminState string
	Modified   int64 // in Unix milliseconds
}

// syncServices learns which device services are locked. It returns those for which
// that has changed, each with the time at which it was last modified.
func (f *Follower) syncServices(ctx context.Context, service client.Service) (map[string]int64, error) {
	changed := map[string]int64{}
	listed, err := serviceListing.each(ctx, service, func(text json.RawMessage) string {
		var s edgexService
		err := json.Unmarshal(text, &s)
		if err == nil && s.Name != "" && f.inventory.lockService(s.Name, s.AdminState == models.Locked) {
			changed[s.Name] = s.Modified
		}
		return s.Name
	})
	if err != nil {
		return changed, err
	}
	for name := range f.inventory.lockedServices {
		if !listed[name] {
			f.inventory.lockService(name, false)
		}
	}
	return changed, nil
}

// lockService reports whether that is a change. The service's devices follow when they are next put.
func (inv *inventory) lockService(name string, locked bool) bool {
	if inv.lockedServices[name] == locked {
		return false
	}
	if locked {
		inv.lockedServices[name] = true
	} else {
		delete(inv.lockedServices, name)
	}
	inv.unsaved[row{serviceTable, name}] = true
	return true
}
