package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// compare measures a new historian, its variants and then, if -peer-url names one, the peer.
func (b *bench) compare(title string, d dataset, measure func(*target) ([]figure, error)) (err error) {
	var peer *target
	if b.peerURL != "" {
		if peer, err = b.reachPeer(); err != nil {
			return err
		}
	}
	columns, err := b.measureVariants(func(h *historian) ([]figure, error) { return measure(h.target) })
	if err != nil {
		return err
	}
	if peer != nil {
		var figures []figure
		if figures, err = measure(peer); err == nil {
			columns = append(columns, column{peer.name, figures})
		}
		if !b.peerKeep {
			err = errors.Join(err, b.emptyPeer(peer, d))
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", peer.name, err)
		}
	}
	b.print(title, columns...)
	return err
}

func (b *bench) reachPeer() (*target, error) {
	peer := b.coreDataTarget("", b.peerURL, b.peerBroker)
	peer.pids = func() []int { return b.peerPIDs }
	peer.window, peer.used, b.peerUsed = b.peerWindow, b.peerUsed, true
	var about struct{ Version, ServiceName string }
	if err := b.getJSON(peer.api+"/version", &about); err != nil {
		return nil, err
	}
	peer.name = about.ServiceName + " " + about.Version
	held, err := peer.stored()
	if err == nil && held > 0 {
		err = fmt.Errorf("%s holds %d events; the comparison needs an empty one", peer.name, held)
	}
	return peer, err
}

// emptyPeer deletes the dataset's devices, and no other, ready for the next workload.
func (b *bench) emptyPeer(peer *target, d dataset) error {
	var reply bytes.Buffer
	for i := range d.Devices {
		if _, err := b.request(http.MethodDelete, peer.api+"/event/device/name/"+d.Device(i), &reply); err != nil {
			return err
		}
	}
	return b.await("the peer to delete the events", 10*time.Minute, func() (bool, error) {
		held, err := peer.stored()
		return held == 0, err
	})
}
