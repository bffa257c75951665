package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/urfave/cli/v3"

	"github.com/edgehistorian/app-historian/pkg/app"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/simulate"
)

func simulateCommand() *cli.Command {
	names := []string{"plant"}
	for _, workload := range simulate.Workloads() {
		names = append(names, workload.Name)
	}
	return &cli.Command{
		Name:  "simulate",
		Usage: "send simulated devices to the service, or to a broker",
		Flags: append(clientFlags(),
			&cli.StringFlag{Name: "broker", Usage: "publish to `TYPE://HOST:PORT`, such as mqtt://localhost:1883; other MESSAGEBUS_ variables apply"},
			&cli.StringFlag{Name: "workload", Value: names[0], Usage: "`NAME`: " + strings.Join(names, ", ")},
			&cli.FloatFlag{Name: "rate", Usage: "send `N` events a second", DefaultText: "in real time"},
			&cli.Uint32Flag{Name: "count", Usage: "stop after `N` events", DefaultText: "no limit"},
			durationFlag("duration", "", "stop after `TIME`"),
			durationFlag("history", "", "begin `TIME` ago, and catch up"),
			&cli.Uint64Flag{Name: "seed", Value: 1, Usage: "another `N` gives other values"},
		),
		Action: runSimulation,
	}
}

func runSimulation(ctx context.Context, c *cli.Command) error {
	pace := simulate.Pace{Rate: c.Float("rate"), Count: int64(c.Uint32("count")), Duration: duration(c, "duration")}
	switch {
	case !(pace.Rate >= 0) || math.IsInf(pace.Rate, 0):
		return errors.New("--rate must be a number that is not negative")
	case c.IsSet("broker") && c.IsSet("url"):
		return errors.New("give --broker or --url, not both")
	}
	events, err := simulatedEvents(c, pace.Rate)
	if err != nil {
		return err
	}

	send := simulate.Poster(serviceOf(c)).Send
	if c.IsSet("broker") {
		publisher, err := connectBroker(ctx, c)
		if err != nil {
			return err
		}
		defer publisher.Close()
		send = publisher.Send
	}
	fmt.Fprintln(c.Root().ErrWriter, "Sending; Ctrl-C stops.")
	sent, err := simulate.Send(ctx, events, pace, send)
	fmt.Fprintf(c.Root().Writer, "Sent %d events.\n", sent)
	return err
}

func simulatedEvents(c *cli.Command, rate float64) (iter.Seq[*event.Event], error) {
	start := time.Now().Add(-duration(c, "history")).UnixNano()
	if strings.EqualFold(c.String("workload"), "plant") {
		if rate > 0 && !c.IsSet("history") {
			return nil, errors.New("the plant keeps its own pace: give --rate with --history, or with a --workload such as A")
		}
		return simulate.Plant{Seed: c.Uint64("seed"), Zone: time.Local}.Events(event.Span{Start: start, End: math.MaxInt64}), nil
	}
	workload, err := simulate.FindWorkload(c.String("workload"))
	if err != nil {
		return nil, err
	}
	if rate > 0 {
		workload = workload.AtRate(rate)
	}
	workload.Seed, workload.Start = c.Uint64("seed"), start
	return workload.Events(0, math.MaxInt64), nil
}

func connectBroker(ctx context.Context, c *cli.Command) (*simulate.Publisher, error) {
	settings, err := app.LocalSettings(ctx, edgexFlags(c))
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(c.String("broker"))
	if err != nil || address.Port() == "" || address.User != nil {
		return nil, errors.New("--broker takes an address such as mqtt://localhost:1883; a password goes in MESSAGEBUS_OPTIONAL_PASSWORD")
	}
	broker := settings.MessageBus
	broker.Type = cmp.Or(map[string]string{"tcp": bus.MQTT, "nats": bus.NATSCore}[address.Scheme], address.Scheme)
	broker.Disabled, broker.Host = false, address.Hostname()
	broker.Port, _ = strconv.Atoi(address.Port()) // Connect refuses one that is out of range
	delete(broker.Optional, "ClientId")           // the broker would drop the service for us
	return simulate.Connect(ctx, broker, settings.Writable.Secret, logger.NewMockClient())
}
