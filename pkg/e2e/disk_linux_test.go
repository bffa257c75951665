package e2e_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/testserver"
)

// smallDisk mounts a tmpfs for the test.
func smallDisk(t *testing.T, size string) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size="+size); errors.Is(err, os.ErrPermission) {
		testserver.Lack(t, "the right to mount a tmpfs; run it under `unshare -Urm`")
	} else {
		require.NoError(t, err)
	}
	t.Cleanup(func() { require.NoError(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fillUp takes all of a disk but some bytes, as another program might.
func fillUp(t *testing.T, disk string, leave int64) (free func()) {
	file, err := os.CreateTemp(disk, "filler")
	require.NoError(t, err)
	defer file.Close()
	var size int64
	for err == nil {
		var n int
		n, err = file.Write(make([]byte, 256<<10))
		size += int64(n)
	}
	require.ErrorIs(t, err, syscall.ENOSPC)
	require.NoError(t, file.Truncate(size-leave))
	return func() { require.NoError(t, os.Remove(file.Name())) }
}

func awaitHealthz(service *e2e.Service, status int) (body string) {
	e2e.Await(service.T, func() error {
		reply := service.Call(http.MethodGet, "/healthz", "")
		if body = string(reply.Body); reply.Status != status {
			return fmt.Errorf("/healthz gives %s", body)
		}
		return nil
	})
	return body
}

func TestAFullDiskIsSurvivedUnderLoad(t *testing.T) {
	disk := smallDisk(t, "64m")
	broker := e2e.StartBroker(t, bus.MQTT, "max_queued_messages 0")
	service := e2e.StartOn(t, broker, "HISTORIAN_STORE_DIR="+filepath.Join(disk, "data"))
	stop := broker.Stream(plantEvents(t, 100_000), 1000)
	for round := range 3 {
		service.AwaitEvents(service.Count("event/count") + 500)
		free := fillUp(t, disk, 0)
		require.Contains(t, awaitHealthz(service, http.StatusServiceUnavailable), "space")
		e2e.Await(t, func() error {
			if service.Status().Counters.Pending == 0 {
				return errors.New("nothing is held back")
			}
			return nil
		})
		held := service.Count("event/count")
		if round == 2 {
			service.Kill()
			require.NoError(t, service.Start())
			awaitHealthz(service, http.StatusServiceUnavailable)
		}
		require.GreaterOrEqual(t, len(service.Events()), held)
		free()
		awaitHealthz(service, http.StatusOK)
	}
	service.RequireExactly(stop())
}

func TestADeleteMakesRoomOnAFullDisk(t *testing.T) {
	disk := smallDisk(t, "16m")
	dir := filepath.Join(disk, "data")
	broker := e2e.StartBroker(t, bus.MQTT, "max_queued_messages 0")
	service := e2e.StartOn(t, broker, "HISTORIAN_STORE_DIR="+dir)
	events := slices.Collect(plantEvents(t, 30_000))
	broker.Send(events...)
	service.AwaitEvents(len(events))

	// With not a block left, a delete is still recorded.
	free := fillUp(t, disk, 0)
	awaitHealthz(service, http.StatusServiceUnavailable)
	service.Call(http.MethodDelete, "event/device/name/"+events[0].Device, "").Expect(http.StatusAccepted)
	left := slices.DeleteFunc(slices.Clone(events), func(e *event.Event) bool { return e.Device == events[0].Device })
	require.Equal(t, len(left), service.Count("event/count"))
	free()

	fillUp(t, disk, 5<<19)
	awaitHealthz(service, http.StatusServiceUnavailable)
	service.Call(http.MethodDelete, "event/age/0", "").Expect(http.StatusAccepted)
	broker.Send(events[0])
	service.AwaitEvents(1)
	service.RequireExactly(events[:1])
}

func TestADeleteIsRecordedAfterARestartOnADiskWithNoFreeByte(t *testing.T) {
	for name, c := range map[string]struct {
		end     func(*e2e.Service)
		keyFile string
	}{
		"stop":            {end: (*e2e.Service).Stop},
		"kill":            {end: (*e2e.Service).Kill},
		"kill, encrypted": {end: (*e2e.Service).Kill, keyFile: storetest.KeyFile(t, "store")},
	} {
		t.Run(name, func(t *testing.T) {
			disk := smallDisk(t, "64m")
			service := e2e.Start(t, "HISTORIAN_STORE_DIR="+filepath.Join(disk, "data"), "HISTORIAN_STORE_KEYFILE="+c.keyFile)
			events := newNoisyPlant("text", 1).events(5000)
			require.True(t, importEvents(service, events))
			c.end(service)

			free := fillUp(t, disk, 0)
			require.NoError(t, service.Start())
			service.Call(http.MethodDelete, "event/device/name/"+events[0].Device, "").Expect(http.StatusAccepted)
			service.Kill()
			free()
			require.NoError(t, service.Start())
			require.Equal(t, 4900, service.Count("event/count"))
		})
	}
}

func TestAMessageTooLargeForTheDiskHoldsUpNoOther(t *testing.T) {
	disk := smallDisk(t, "16m")
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "HISTORIAN_STORE_DIR="+filepath.Join(disk, "data"))
	events := someEvents(t, 3)
	image := make([]byte, 9<<20)
	_, _ = rand.Read(image) // never fails
	reading := &events[1].Readings[0]
	reading.Type, reading.Kind, reading.MediaType, reading.Value = "Binary", event.Binary, "image/png", string(image)
	broker.Send(events...)
	require.Equal(t, e2e.Counters{Received: 3, Stored: 2, DeadLetters: 1}, service.AwaitReceived(3))
	require.Contains(t, string(service.Call(http.MethodGet, "deadletter/all", "").Body), "too large for the disk")
	awaitHealthz(service, http.StatusOK)
}
