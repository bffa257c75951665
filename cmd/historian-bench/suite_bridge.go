package main

import (
	"bytes"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

var bridgeSuite = suite{
	name: "bridge", about: "ingest beside an app service on the stock SDK that writes to VictoriaMetrics",
	workloads: "A,B", run: runBridge,
}

// bridgeWindow holds back the stock trigger, which starts a goroutine for every message.
const bridgeWindow = 20_000

func runBridge(b *bench, d dataset) error {
	d, title := b.planPublishing(d)
	for _, r := range d.Event(0).Readings {
		if _, isNumber := r.Number(); !isNumber {
			return fmt.Errorf("VictoriaMetrics keeps no %s values", r.Type)
		}
	}
	database, err := b.launchVictoriaMetrics()
	if err != nil {
		return err
	}
	h, err := b.startHistorian("")
	if err != nil {
		return err
	}
	ours, err := b.measureIngest(h.target, d, b.publish)
	if err == nil {
		_, err = b.timeRoutes(h.target, d)
	}
	if err != nil {
		return err
	}
	h.server.Stop()
	bridge, err := b.startBridge(database)
	if err != nil {
		return err
	}
	theirs, err := b.measureIngest(bridge, d, b.publish)
	if err == nil {
		err = b.checkVictoriaMetrics(database, d)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", bridge.name, err)
	}
	b.print(title, column{h.name, ours}, column{bridge.name, theirs})
	return nil
}

// startBridge runs this program again, as the app service of bridge.go.
func (b *bench) startBridge(database *victoriaMetrics) (*target, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	broker, err := b.launchBroker()
	if err != nil {
		return nil, err
	}
	service, err := b.launch(testserver.Spec{
		Program: self,
		Args: func(s *testserver.Server) ([]string, error) {
			_, err := s.WriteFile("configuration.yaml", fmt.Sprintf(bridgeSettings, b.qos))
			return []string{"-cd", s.Dir}, err
		},
		Prepare: func(s *testserver.Server, cmd *exec.Cmd) error {
			cmd.Env = append(serviceEnv(s, broker), bridgeVariable+"="+database.url+"/write")
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	// The SDK opens its port after it has subscribed.
	t := b.coreDataTarget("SDK and VictoriaMetrics", "http://"+service.Addr(), broker.Addr())
	t.window = bridgeWindow
	t.pids = func() []int { return []int{service.PID(), database.PID()} }
	t.settle = func() error {
		_, err := b.request(http.MethodGet, database.url+"/internal/force_flush", new(bytes.Buffer))
		return err
	}
	return t, nil
}

type victoriaMetrics struct {
	*testserver.Server
	url string
}

func (b *bench) launchVictoriaMetrics() (*victoriaMetrics, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	server, err := b.launch(testserver.VictoriaMetrics(dir))
	if err != nil {
		return nil, err
	}
	return &victoriaMetrics{server, "http://" + server.Addr()}, nil
}

// checkVictoriaMetrics compares the count and the sum of the last device's values.
func (b *bench) checkVictoriaMetrics(database *victoriaMetrics, d dataset) error {
	var count, sum float64
	device := d.Device(d.Devices - 1)
	for n := int64(d.Devices - 1); n < d.events(); n += int64(d.Devices) {
		for _, r := range d.Event(n).Readings {
			number, _ := r.Number()
			count, sum = count+1, sum+number.Float64()
		}
	}
	var export bytes.Buffer
	selector := url.Values{"match[]": {fmt.Sprintf("{device=%q}", device)}, "format": {"__value__"}}
	if _, err := b.request(http.MethodGet, database.url+"/api/v1/export/csv?"+selector.Encode(), &export); err != nil {
		return err
	}
	values := strings.Fields(export.String())
	var got float64
	for _, text := range values {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return err
		}
		got += value
	}
	if float64(len(values)) != count || math.Abs(got-sum) > 1e-6*count {
		return fmt.Errorf("%s has %d values that sum to %g, and should have %g that sum to %g", device, len(values), got, count, sum)
	}
	return nil
}
