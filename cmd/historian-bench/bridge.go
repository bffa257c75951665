package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg"
	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/dtos"
	"github.com/labstack/echo/v4"
)

// bridgeVariable, when set to a URL that takes InfluxDB's line protocol, turns
// this program into the bridge.
const bridgeVariable = "HISTORIAN_BENCH_BRIDGE"

const bridgeInterval = 200 * time.Millisecond

// bridgeSettings wants the QoS. The environment gives the addresses.
const bridgeSettings = `
Writable: {LogLevel: INFO, Telemetry: {Interval: 0s}}
Service: {Host: set, Port: 1, RequestTimeout: 5s}
Trigger: {Type: edgex-messagebus, SubscribeTopics: "events/#"}
MessageBus:
  Type: mqtt
  Protocol: tcp
  Host: set
  Port: 1
  AuthMode: none
  BaseTopicPrefix: edgex
  Optional: {ClientId: bridge, Qos: "%d"}
`

// bridge is the leanest app service that a user could put between the bus and
// a time-series database: the stock trigger, one function, and a POST a few times a second.
type bridge struct {
	written atomic.Int64 // events that the database has taken

	mu       sync.Mutex
	lines    []byte
	gathered int64
}

// runAsBridge never returns if bridgeVariable is set, and else does nothing.
func runAsBridge() {
	url := os.Getenv(bridgeVariable)
	if url == "" {
		return
	}
	service, ok := pkg.NewAppService("app-bridge")
	if !ok {
		os.Exit(1)
	}
	var b bridge
	go b.postTo(url)
	count := func(c echo.Context) error {
		return c.JSON(http.StatusOK, map[string]int64{"Count": b.written.Load()})
	}
	if err := errors.Join(
		service.SetDefaultFunctionsPipeline(b.gather),
		service.AddCustomRoute(common.ApiEventCountRoute, interfaces.Unauthenticated, count, http.MethodGet),
	); err != nil {
		log.Fatal(err)
	}
	if err := service.Run(); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func (b *bridge) gather(_ interfaces.AppFunctionContext, data any) (bool, any) {
	e, ok := data.(dtos.Event)
	if !ok {
		return false, fmt.Errorf("a %T is no event", data)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.gathered++
	for _, r := range e.Readings {
		b.lines = append(b.lines, r.ResourceName+",device="+e.DeviceName+" value="+r.Value+" "...)
		b.lines = append(strconv.AppendInt(b.lines, r.Origin, 10), '\n')
	}
	return false, nil
}

func (b *bridge) postTo(url string) {
	for range time.Tick(bridgeInterval) {
		b.mu.Lock()
		lines, gathered := b.lines, b.gathered
		b.lines = make([]byte, 0, len(lines))
		b.mu.Unlock()
		if len(lines) == 0 {
			continue
		}
		reply, err := client.Post(url, "text/plain", bytes.NewReader(lines))
		if err != nil {
			log.Fatal(err)
		}
		reply.Body.Close()
		if reply.StatusCode != http.StatusNoContent {
			log.Fatal(reply.Status)
		}
		b.written.Store(gathered)
	}
}
