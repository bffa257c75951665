package config

import (
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
)

// An outage logs the first failure of a repeated task and its recovery, and nothing between.
type outage struct {
	log     logger.LoggingClient
	what    string
	failing bool
}

func (o *outage) note(err error) {
	switch {
	case err != nil && !o.failing:
		o.log.Warnf("%s: %v; trying again", o.what, err)
	case err == nil && o.failing:
		o.log.Infof("%s works again", o.what)
	}
	o.failing = err != nil
}
