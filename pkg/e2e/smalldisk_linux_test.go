package e2e_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

var diskRounds = flag.Int("disk-rounds", 0, "fill disks of 64, 100 and 256 MiB this many times with each kind of data")

const mib = 1 << 20

// noisyPlant makes the events of 50 devices, with values that pack badly.
type noisyPlant struct {
	kind   string // "numbers" or "text"
	source *rand.ChaCha8
	random *rand.Rand
	made   int64
}

func newNoisyPlant(kind string, seed int) *noisyPlant {
	source := rand.NewChaCha8([32]byte{byte(seed)})
	return &noisyPlant{kind: kind, source: source, random: rand.New(source)}
}

func (p *noisyPlant) id() string { return uuid.Must(uuid.NewRandomFromReader(p.source)).String() }

func (p *noisyPlant) events(count int) (events []*event.Event) {
	const devices, start = 50, 1_700_000_000 * int64(time.Second)
	for range count {
		e := &event.Event{
			ID: p.id(), Device: fmt.Sprint("device-", p.made%devices), Profile: "plant", Source: p.kind,
			Origin: start + p.made*int64(time.Second)/devices,
		}
		p.made++
		if p.kind == "text" {
			text := make([]byte, 800)
			for i := range text {
				text[i] = byte('#' + p.random.IntN(90))
			}
			e.Readings = []event.Reading{{ID: p.id(), Origin: e.Origin, Resource: "log", Type: "String", Value: string(text)}}
		}
		for i := 0; p.kind == "numbers" && i < 20; i++ {
			e.Readings = append(e.Readings, event.Reading{
				ID: p.id(), Origin: e.Origin, Resource: "r" + strconv.Itoa(i), Type: "Int64",
				Value: strconv.FormatInt(p.random.Int64N(1e16), 10),
			})
		}
		events = append(events, e)
	}
	return events
}

// bytesPerEvent is what an event takes in a tidy store on a large disk.
func bytesPerEvent(t *testing.T, kind string) float64 {
	const count = 20_000
	s := storetest.Open(t)
	_, err := s.Commit(newNoisyPlant(kind, 0).events(count))
	require.NoError(t, err)
	require.NoError(t, s.Settle())
	footprint, _, err := s.Free()
	require.NoError(t, err)
	require.NoError(t, s.Close())
	return float64(footprint.Folder) / count
}

// importEvents reports false if the service turned the events away.
func importEvents(service *e2e.Service, events []*event.Event) bool {
	var lines []byte
	for _, e := range events {
		lines = append(wire.AppendEvent(lines, e, false), '\n')
	}
	response, err := http.Post(service.URL+api.Base+"/import", "application/x-ndjson", bytes.NewReader(lines))
	require.NoError(service.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(service.T, err)
	require.Contains(service.T, []int{http.StatusOK, http.StatusServiceUnavailable}, response.StatusCode, "%s", body)
	return response.StatusCode == http.StatusOK
}

type diskStatus struct {
	Disk struct {
		Full         bool
		ReserveBytes int64
	}
	Store     struct{ Bytes, BytesWritten, PendingMerges int64 }
	Ingest    struct{ WriteFailures int64 }
	Retention struct {
		Error        string
		TakenThrough int
	}
}

func diskStatusOf(service *e2e.Service) (status diskStatus) {
	service.Get("status", &status)
	return status
}

// watchFreeSpace returns a function that ends the watch, and gives the least free space that it saw.
func watchFreeSpace(t *testing.T, disk string) (stop func() int64) {
	least, done := int64(math.MaxInt64), make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() {
		for {
			var stat syscall.Statfs_t
			if syscall.Statfs(disk, &stat) == nil {
				least = min(least, int64(stat.Bavail*uint64(stat.Bsize)))
			}
			select {
			case <-done:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	})
	stop = sync.OnceValue(func() int64 {
		close(done)
		watching.Wait()
		return least
	})
	t.Cleanup(func() { stop() })
	return stop
}

// awaitPurged waits until the service is healthy and at rest within a size, and returns how many events it has.
func awaitPurged(service *e2e.Service, size int64) int {
	var calm int
	var before diskStatus
	e2e.Await(service.T, func() error {
		status := diskStatusOf(service)
		calm++
		if status != before || status.Disk.Full || status.Store.Bytes > size || status.Retention.Error != "" {
			calm = 0
		}
		before = status
		if calm < 25 {
			return fmt.Errorf("the service is at %+v", status)
		}
		return nil
	})
	awaitHealthz(service, http.StatusOK)
	return service.Count("event/count")
}

// fullDiskCase fills a disk on default settings, kills the service, and starts it with a MaxSize.
type fullDiskCase struct {
	disk, maxSize int64
	kind          string
	// crowded has another file hold the disk's last bytes until after the start.
	crowded bool
}

func (c fullDiskCase) String() string {
	return fmt.Sprintf("%s on %d MiB, MaxSize %d MiB, crowded %t", c.kind, c.disk/mib, c.maxSize/mib, c.crowded)
}

func (c fullDiskCase) run(t *testing.T, seed int, eventSize float64) {
	const batch = 1000
	disk, plant := smallDisk(t, fmt.Sprint(c.disk)), newNoisyPlant(c.kind, seed)
	stopWatch := watchFreeSpace(t, disk)
	service := e2e.Start(t, "HISTORIAN_STORE_DIR="+filepath.Join(disk, "data"), "HISTORIAN_INGEST_STALLTIMEOUT=2s",
		"HISTORIAN_INGEST_FLUSHINTERVAL=1ms")
	for events := plant.events(batch); ; {
		if importEvents(service, events) {
			events = plant.events(batch)
		} else if diskStatusOf(service).Disk.Full {
			break
		}
	}
	filled, reserve := service.Count("event/count"), diskStatusOf(service).Disk.ReserveBytes
	service.Kill()
	leastFilling := stopWatch()

	makeRoom := func() {}
	if c.crowded {
		makeRoom = fillUp(t, disk, 0)
	}
	service.Settings = append(service.Settings, fmt.Sprint("HISTORIAN_RETENTION_MAXSIZE=", c.maxSize))
	require.NoError(t, service.Start())
	if c.crowded {
		awaitHealthz(service, http.StatusServiceUnavailable)
		time.Sleep(time.Duration(seed%3) * time.Second)
	}
	makeRoom()
	stopWatch = watchFreeSpace(t, disk)
	recovered := awaitPurged(service, c.maxSize)
	written := diskStatusOf(service).Store.BytesWritten

	// The manual gives the working room as an eighth of the disk and 2 MiB.
	fits := float64(min(c.maxSize, c.disk-reserve-c.disk/8-2*mib)) / eventSize
	failuresBefore := diskStatusOf(service).Ingest.WriteFailures
	for range int(fits) / 5 / batch {
		events := plant.events(batch)
		e2e.Await(t, func() error { return expect(true, importEvents(service, events)) })
	}
	later := awaitPurged(service, c.maxSize)
	status, leastLater := diskStatusOf(service), stopWatch()

	t.Logf("%d fit; filled %.1f%%, recovered %.1f%% (%d MiB written), later %.1f%% (%d writes refused); "+
		"reserve %.1f MiB, least free %.1f while filling and %.1f later",
		int(fits), 100*float64(filled)/fits, 100*float64(recovered)/fits, written/mib, 100*float64(later)/fits,
		status.Ingest.WriteFailures-failuresBefore, float64(reserve)/mib, float64(leastFilling)/mib, float64(leastLater)/mib)
	require.GreaterOrEqual(t, min(leastFilling, leastLater), reserve, "the least free space")
	require.GreaterOrEqual(t, float64(recovered), 0.9*min(fits, float64(filled)), "events kept by the recovery")
	require.GreaterOrEqual(t, float64(later), 0.9*fits, "events kept later")
	require.Positive(t, status.Retention.TakenThrough)
	if c.disk > 100*mib {
		return // verify would take as long again
	}
	service.Stop()
	outcome := e2e.Run(t, nil, "verify", "--dir", filepath.Join(disk, "data"))
	require.Zero(t, outcome.ExitCode, "%+v", outcome)
}

func TestMaxSizeRecoversAFullDisk(t *testing.T) {
	cases := []fullDiskCase{{100 * mib, 64 * mib, "text", true}, {64 * mib, 64 * mib, "numbers", false}}
	if *diskRounds > 0 {
		cases = nil
	}
	for round := range *diskRounds {
		for _, disk := range []int64{64 * mib, 100 * mib, 256 * mib} {
			// In turn, MaxSize is well within the disk and more than the disk can hold.
			maxSize := []int64{min(disk*3/4, 64*mib), disk}[round%2]
			cases = append(cases, fullDiskCase{disk, maxSize, "text", round%4 >= 2})
			cases = append(cases, fullDiskCase{disk, maxSize, "numbers", round%4 >= 2})
		}
	}
	eventSizes := map[string]float64{"text": bytesPerEvent(t, "text"), "numbers": bytesPerEvent(t, "numbers")}
	t.Logf("bytes an event: %v", eventSizes)
	for seed, c := range cases {
		t.Run(c.String(), func(t *testing.T) { c.run(t, seed, eventSizes[c.kind]) })
	}
}

// A store that grew on a large disk has a long tail and large levels, which a small one cannot compact in one go.
func TestMaxSizeRecoversAStoreThatWasNotFittedToItsDisk(t *testing.T) {
	settings, plant := storetest.Settings(t.TempDir()), newNoisyPlant("text", 1)
	s := storetest.OpenWith(t, settings)
	for range 55 {
		_, err := s.Commit(plant.events(1000))
		require.NoError(t, err)
	}
	_, _, err := s.Free() // as the merger does when a disk fills
	require.NoError(t, err)
	require.NoError(t, s.Close())
	dir := filepath.Join(smallDisk(t, "64m"), "data")
	require.NoError(t, os.CopyFS(dir, os.DirFS(settings.Dir)))

	service := e2e.Start(t, "HISTORIAN_STORE_DIR="+dir, "HISTORIAN_RETENTION_MAXSIZE=32MiB")
	require.Greater(t, float64(awaitPurged(service, 32*mib)), 0.9*32*mib/bytesPerEvent(t, "text"))
}
