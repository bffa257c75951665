// Example is an ordinary app service, on the SDK's stock trigger, that keeps
// each event with the historian's functions before it does work of its own.
//
// Run it from this folder, with an MQTT broker on localhost:1883:
//
//	EDGEX_SECURITY_SECRET_STORE=false go run .
package main

import (
	"errors"
	"fmt"
	"os"

	sdk "github.com/edgexfoundry/app-functions-sdk-go/v3/pkg"
	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"

	"github.com/edgehistorian/app-historian/pkg/pipeline"
	"github.com/edgehistorian/app-historian/pkg/store"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() (err error) {
	service, ok := sdk.NewAppService("app-historian-example")
	if !ok {
		return errors.New("the SDK did not start; its log says why")
	}
	dir, err := service.GetAppSetting("StoreDir")
	if err != nil {
		return err
	}
	settings := store.Settings{Dir: dir, KeepReadingIDs: true, MaxSeries: 250_000, SegmentSize: 64 << 20, DeadLetterSize: 64 << 20}
	history, err := store.Open(settings, service.LoggingClient())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, history.Close()) }()

	p := pipeline.New(history, history.DeadLetters(), service.LoggingClient())
	if err := service.SetDefaultFunctionsPipeline(p.Validate, p.Flatten, p.Dedupe, p.Batch, p.Sink, report); err != nil {
		return err
	}
	return service.Run()
}

// report sees each event once, when it is on disk.
func report(ctx interfaces.AppFunctionContext, data any) (bool, any) {
	if e, ok := data.(dtos.Event); ok {
		ctx.LoggingClient().Infof("Kept event %s of %s", e.Id, e.DeviceName)
	}
	return false, nil
}
