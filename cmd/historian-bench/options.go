package main

import (
	"errors"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// options are the command line.
type options struct {
	binary    string
	dir       string
	env       []string
	workloads string
	readings  int64
	baseline  int64
	qos       int
	rate      float64
	noIDs     bool
	posters   int
	repeats   int
	crashes   int
	duration  time.Duration
	stores    string
	quota     string
	csvFolder string
	routes    *regexp.Regexp // nil for all

	encrypted   bool
	otherBinary string

	peerURL    string
	peerBroker string
	peerPIDs   []int
	peerWindow int64
	peerKeep   bool
}

func (o *options) declare(f *flag.FlagSet) {
	o.readings, o.baseline = 1_000_000, 100_000
	f.StringVar(&o.binary, "binary", "bin/app-historian", "the service to measure")
	f.StringVar(&o.dir, "dir", "/var/tmp", "where stores go; it must be on a disk, since a sync costs nothing in memory")
	f.Func("env", "a `NAME=value` for the service, which otherwise has default settings; repeatable", func(s string) error {
		o.env = append(o.env, s)
		return nil
	})
	f.StringVar(&o.workloads, "workloads", "", "comma-separated; each suite has its own default")
	f.Func("readings", "how many, such as 200k or 30M (default 1M)", parseCount(&o.readings))
	f.Func("baseline", "readings in the smaller store, where a suite compares two (default 100k)", parseCount(&o.baseline))
	f.IntVar(&o.qos, "qos", 0, "the publisher's QoS, 0 or 1")
	f.Float64Var(&o.rate, "rate", 0, "send this many events a second for -duration, instead of -readings as fast as they are taken")
	f.DurationVar(&o.duration, "duration", time.Minute, "how long a steady rate lasts")
	f.BoolVar(&o.noIDs, "no-ids", false, "have the service drop reading ids")
	f.IntVar(&o.posters, "posters", 50, "concurrent senders in the post suite")
	f.IntVar(&o.repeats, "repeats", 15, "requests behind each median, each with other parameters")
	f.IntVar(&o.crashes, "crashes", 5, "kills in the startup suite")
	f.StringVar(&o.quota, "quota", "512MiB", "the size of the data folder in the soak suite")
	f.StringVar(&o.csvFolder, "recordings", "", "the folder of CSV files that the recordings suite replays")
	f.StringVar(&o.stores, "stores", "", "keep directly loaded stores in this folder, and use them again")
	f.Func("routes", "a `regexp` for the routes to time, such as reading/start or none", func(s string) (err error) {
		o.routes, err = regexp.Compile(s)
		return err
	})

	f.BoolVar(&o.encrypted, "encrypted", false, "compare with the same service on an encrypted store")
	f.StringVar(&o.otherBinary, "other-binary", "", "another build of the service to compare with")

	f.StringVar(&o.peerURL, "peer-url", "", "an empty core-data to compare with; the simulated devices' events are deleted from it afterwards")
	f.StringVar(&o.peerBroker, "peer-broker", "", "host:port of the peer's MQTT broker")
	f.Func("peer-pids", "comma-separated process ids of the peer and its database; their children count too", func(s string) error {
		for text := range strings.SplitSeq(s, ",") {
			pid, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			o.peerPIDs = append(o.peerPIDs, pid)
		}
		return nil
	})
	f.Int64Var(&o.peerWindow, "peer-window", 900, "events on their way to the peer at most; keep it below the broker's max_queued_messages")
	f.BoolVar(&o.peerKeep, "peer-keep", false, "leave the events in the peer, which saves the time to delete them")
}

func parseCount(into *int64) func(string) error {
	return func(s string) error {
		n, unit, err := humanize.ParseSI(s)
		if err != nil || unit != "" || n < 1 || n > 1e12 {
			return errors.New("want a count such as 50000, 200k or 30M")
		}
		*into = int64(n)
		return nil
	}
}

func (o *options) validate() error {
	switch {
	case o.qos != 0 && o.qos != 1:
		return fmt.Errorf("-qos is %d; it must be 0 or 1", o.qos)
	case o.rate < 0:
		return errors.New("-rate must not be negative")
	case o.posters < 1 || o.repeats < 1 || o.crashes < 1 || o.duration <= 0 || o.peerWindow < 1:
		return errors.New("-posters, -repeats, -crashes, -duration and -peer-window must be above 0")
	case (o.peerURL == "") != (o.peerBroker == "") || (o.peerURL == "") != (len(o.peerPIDs) == 0):
		return errors.New("-peer-url, -peer-broker and -peer-pids go together")
	}
	return nil
}
