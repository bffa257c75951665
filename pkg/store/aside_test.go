package store

import (
	"bytes"
	"crypto/rand"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/store/commitlog"
	"github.com/edgehistorian/app-historian/pkg/store/layout"
	"github.com/edgehistorian/app-historian/pkg/store/rollup"
)

// plant is a store of three devices, named 0, 1 and 2, that send a number at each tick.
type plant struct {
	*Store
	t     *testing.T
	ticks int64
}

func newPlant(t *testing.T) *plant {
	p := &plant{t: t}
	p.open(t.TempDir())
	return p
}

func (p *plant) open(dir string) {
	settings := Settings{Dir: dir, MaxSeries: 100, SegmentSize: 256 << 10, DeadLetterSize: 1 << 10}
	s, err := Open(settings, logger.NewMockClient())
	require.NoError(p.t, err)
	p.t.Cleanup(func() { require.NoError(p.t, s.Close()) })
	p.Store = s
}

func (p *plant) send(ticks int) {
	p.t.Helper()
	var events []*event.Event
	for range ticks {
		p.ticks++
		for device := range 3 {
			e := plainEvent(device, p.ticks*int64(time.Second), "1")
			e.ID, e.Readings[0].Type = rand.Text(), "Int64"
			events = append(events, e)
		}
	}
	_, err := p.Commit(events)
	require.NoError(p.t, err)
}

func (p *plant) stream(device int) *Stream {
	view, err := p.View([]string{strconv.Itoa(device)})
	require.NoError(p.t, err)
	defer view.Close()
	if len(view.Streams) == 0 {
		return newStream(streamKey{}, "")
	}
	return view.Streams[0]
}

// spoil takes a page from device 1's first block or, if it has none, garbles its first entry under a checksum that holds.
func (p *plant) spoil() {
	stream := p.stream(1)
	require.NoError(p.t, p.Update(func(t *Tx) error {
		if len(stream.shelves) > 0 {
			return t.eachLarge(stream, event.At(int64(time.Second)), func(first Ref) error {
				t.batch.Delete(pageKey(first.number, 0))
				return nil
			})
		}
		_, at := stream.tail.first()
		data, err := t.get(layout.LogKey(at.page()))
		require.NoError(p.t, err)
		page, err := commitlog.ReadPage(data)
		require.NoError(p.t, err)
		entry, err := page.EntryAt(at.offset())
		data = bytes.Clone(data)
		copy(data[at.offset()+entry.Size-2:], "\xff\xff")
		t.batch.Put(layout.LogKey(at.page()), data)
		return err
	}))
}

func (p *plant) expireAll(rollups bool) error {
	cutoff := func(_, _ string) Cutoff { return Cutoff{Seq: math.MaxUint64, Origin: math.MaxInt64} }
	return p.Expire(p.t.Context(), Expiry{Cutoff: cutoff, Rollups: rollups})
}

func TestAnUnreadableEntryStopsOnlyItsStreamFromMerging(t *testing.T) {
	p := newPlant(t)
	p.send(10)
	p.spoil()
	for range 30 {
		p.send(500)
	}
	require.NoError(t, p.Settle())
	require.Less(t, p.stream(0).tail.events+p.stream(2).tail.events, leastFolded*2)
	require.EqualValues(t, p.ticks, p.stream(1).tail.events)
	require.ErrorContains(t, p.Health(), `device "1"`)
	require.ErrorContains(t, p.Health(), "repair")

	// Deleting the block is one way to mend it.
	require.NoError(t, p.DeleteReadings(event.Filter{Devices: []string{"1"}, Span: event.Span{End: int64(10 * time.Second)}}))
	require.NoError(t, p.Settle())
	require.NoError(t, p.Health())
	require.Less(t, p.stream(1).tail.events, leastFolded)
	require.Equal(t, 3*p.ticks-10, p.Stats().Events)
	require.NoError(t, p.Check(t.Context()))
}

func TestADeleteThatMeetsDamageHoldsUpNoOtherStream(t *testing.T) {
	p := newPlant(t)
	p.send(2000)
	require.NoError(t, p.Settle())
	p.spoil()
	require.NoError(t, p.DeleteReadings(event.Filter{Span: event.Span{End: int64(100 * time.Second)}}))
	p.send(2000)
	require.NoError(t, p.Settle())
	require.EqualValues(t, 3900, p.stream(0).totals.Events)
	require.Zero(t, p.stream(0).tail.events)
	require.True(t, p.stream(1).marked, "the deleted readings stay hidden")

	require.ErrorContains(t, p.expireAll(true), `device "1"`)
	require.Zero(t, p.stream(0).totals.Events+p.stream(2).totals.Events)
	require.NoError(t, p.Settle())
	view, err := p.Tables()
	require.NoError(t, err)
	defer view.Close()
	rolled, err := view.RolledSeries(event.Filter{Span: event.Always})
	require.NoError(t, err)
	require.Len(t, rolled, 2)
	require.EqualValues(t, 3900, rolled[0].Count)
}

func TestExpiryGoesPastAnUnreadableBlock(t *testing.T) {
	p := newPlant(t)
	for range 2 {
		p.send(2000)
		require.NoError(t, p.Settle())
	}
	p.spoil()
	require.ErrorIs(t, p.expireAll(true), ErrDamaged)
	require.EqualValues(t, 2000, p.Stats().Events, "only that block is left")
}

func TestUnreadableRollupsStopOnlyTheirSeries(t *testing.T) {
	p := newPlant(t)
	p.send(100)
	require.NoError(t, p.expireAll(true))
	require.NoError(t, p.Update(func(t *Tx) error {
		t.batch.Put(chunkAt(rollup.Minutes, 0).key(newRolled("1", "r")), []byte{0xff})
		return nil
	}))
	p.send(100)
	require.ErrorContains(t, p.expireAll(true), `device "1"`)
	require.EqualValues(t, 100, p.Stats().Events)

	minutes, err := p.ExpireRollups(t.Context(), rollup.Minutes, Cutoff{Seq: math.MaxUint64, Origin: math.MaxInt64})
	require.ErrorContains(t, err, `device "1"`)
	require.EqualValues(t, 2*4, minutes)

	require.NoError(t, p.DeleteReadings(event.Filter{Span: event.Span{End: int64(time.Second)}}))
	p.send(5000)
	require.NoError(t, p.Settle())
	require.Zero(t, p.stream(0).tail.events)
}

// flipBit closes the store, and changes a bit in the table that holds some bytes.
func (p *plant) flipBit(within []byte) {
	require.NoError(p.t, p.Close())
	tables, err := filepath.Glob(filepath.Join(p.settings.Dir, "*.ldb"))
	require.NoError(p.t, err)
	flipped := 0
	for _, table := range tables {
		data, err := os.ReadFile(table)
		require.NoError(p.t, err)
		if at := bytes.Index(data, within); at >= 0 {
			data[at] ^= 1
			require.NoError(p.t, os.WriteFile(table, data, 0o600))
			flipped++
		}
	}
	require.Equal(p.t, 1, flipped)
	p.open(p.settings.Dir)
}

func TestALogTakesEntriesThoughItsOldestAreUnreadable(t *testing.T) {
	p := newPlant(t)
	letters := p.Log("letters", 100<<10)
	first := []byte(rand.Text())
	require.NoError(t, letters.Append(make([]byte, 20<<10), append(first, make([]byte, 20<<10)...), make([]byte, 20<<10)))
	p.flipBit(first)
	letters = p.Log("letters", 100<<10)
	require.NoError(t, letters.Append(make([]byte, 50<<10), make([]byte, 40<<10)))
	require.EqualValues(t, 4, letters.Stats().Entries)
	require.ErrorIs(t, p.Health(), ErrDamaged)
}
