package main

import (
	"bytes"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// receiver is a running, empty target of a forwarder.
type receiver struct {
	kind, url string
	// count gives the readings that it holds.
	count func() (int64, error)
}

var receivers = []struct {
	name  string
	start func(*bench) (receiver, error)
}{
	{"VictoriaMetrics", (*bench).receiveInVictoriaMetrics},
	{"InfluxDB", (*bench).receiveInInfluxDB},
	{"PostgreSQL", (*bench).receiveInPostgres},
	{"MQTT", (*bench).receiveInBroker},
	{"A historian", (*bench).receiveInHistorian},
}

func (b *bench) receiveInVictoriaMetrics() (receiver, error) {
	database, err := b.launchVictoriaMetrics()
	if err != nil {
		return receiver{}, err
	}
	return receiver{forward.Influx, database.url, func() (int64, error) {
		var reply bytes.Buffer
		_, err := b.request(http.MethodGet, database.url+"/internal/force_flush", &reply)
		if err == nil {
			selector := url.Values{"match[]": {`{gateway="bench"}`}, "format": {"__timestamp__"}, "start": {"0"}}
			_, err = b.request(http.MethodGet, database.url+"/api/v1/export/csv?"+selector.Encode(), &reply)
		}
		return int64(bytes.Count(reply.Bytes(), []byte("\n"))), err
	}}, nil
}

func (b *bench) receiveInInfluxDB() (receiver, error) {
	database, err := b.launch(testserver.InfluxDB(""))
	if err != nil {
		return receiver{}, err
	}
	return receiver{forward.Influx, "http://" + database.Addr() + "/write?db=edgex", func() (count int64, err error) {
		var reply struct {
			Results []struct {
				Series []struct{ Values [][]int64 }
			}
		}
		err = database.CallJSON(http.MethodGet, "/query?db=edgex&epoch=s&q="+url.QueryEscape("SELECT count(*) FROM /.*/"), "", nil, &reply)
		for _, result := range reply.Results {
			for _, series := range result.Series {
				for _, n := range series.Values[0] { // after the time, which is 0
					count += n
				}
			}
		}
		return count, err
	}}, database.CallJSON(http.MethodPost, "/query?q=CREATE+DATABASE+edgex", "", nil, nil)
}

func (b *bench) receiveInPostgres() (receiver, error) {
	database, err := b.launch(testserver.Postgres(nil))
	if err != nil {
		return receiver{}, err
	}
	return receiver{forward.Postgres, "postgres://postgres:" + testserver.PostgresPassword + "@" + database.Addr() + "/postgres", func() (int64, error) {
		rows, err := database.SQL("SELECT count(*) FROM readings")
		if err != nil {
			return 0, err
		}
		return strconv.ParseInt(rows[0][0], 10, 64)
	}}, nil
}

// receiveInBroker counts what a subscriber hears.
func (b *bench) receiveInBroker() (receiver, error) {
	broker, err := b.launchBroker()
	if err != nil {
		return receiver{}, err
	}
	settings := bus.Settings{Type: bus.MQTT, Host: testserver.Host, Port: broker.Port, Optional: map[string]string{"ClientId": "counter"}}
	subscriber, err := bus.New(settings, nil, logger.NewMockClient())
	if err != nil {
		return receiver{}, err
	}
	b.atEnd(subscriber.Close)
	var heard atomic.Int64
	err = subscriber.Start([]string{"edgex/#"}, func(m bus.Message) {
		if heard.Add(int64(bytes.Count(m.Payload, []byte(`"resourceName"`)))); m.Receipt%16 == 0 {
			subscriber.Ack(m.Receipt)
		}
	})
	if err == nil {
		err = subscriber.WaitConnected(b.ctx)
	}
	return receiver{forward.MQTT, "mqtt://" + broker.Addr(), func() (int64, error) { return heard.Load(), nil }}, err
}

func (b *bench) receiveInHistorian() (receiver, error) {
	defer b.withEnv("HISTORIAN_STORE_MAXSERIES=1000000")() // each function of a series is a series there
	hub, err := b.startHistorian("")
	if err != nil {
		return receiver{}, err
	}
	return receiver{forward.EdgeX, hub.url, func() (int64, error) { return b.count(hub.api + "/reading/count") }}, nil
}
