package influx_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/query"
	"github.com/edgehistorian/app-historian/pkg/store"
)

func TestFillPreviousLooksBeforeTheRange(t *testing.T) {
	quiet := recording{device: "a", resource: "setpoint", valueType: "Int32"}
	busy := recording{device: "b", resource: "setpoint", valueType: "Int32"}
	later := recording{device: "c", resource: "setpoint", valueType: "Int32"}
	state := recording{device: "a", resource: "state", valueType: "String"}
	doubted := quiet.at(30*time.Second, 999)
	doubted.Readings[0].Flag("doubt")
	c, _ := serve(t, []*event.Event{
		quiet.at(10*time.Second, 70), quiet.at(20*time.Second, 75), doubted,
		busy.at(15*time.Second, 40), busy.at(1150*time.Second, 45),
		later.at(5000*time.Second, 1),
		state.at(10*time.Second, "run"),
	})
	const within = " WHERE time >= 1000s AND time < 1300s "
	const filled = within + "GROUP BY time(100s), device fill(previous)"
	const levels = "a [[1000,75],[1100,75],[1200,75]]\nb [[1000,40],[1100,45],[1200,45]]"
	checkRows(c, map[string]string{
		"SELECT last(value) FROM setpoint" + filled: levels,
		"SELECT mean(value) FROM setpoint" + filled: levels,
		"SELECT mode(value) FROM setpoint" + filled: levels,
		"SELECT last(value) FROM state" + filled:    `a [[1000,"run"],[1100,"run"],[1200,"run"]]`,
		// One reading says nothing of an earlier bucket's count.
		"SELECT count(value) FROM setpoint" + filled: "b [[1000,null],[1100,1],[1200,1]]",
		"SELECT difference(last(value)) FROM setpoint" + filled: "a [[1000,0],[1100,0],[1200,0]]\n" +
			"b [[1000,0],[1100,5],[1200,0]]",
		"SELECT last(value) FROM setpoint" + within + "GROUP BY time(100s) fill(previous)": "[[1000,75],[1100,45],[1200,45]]",
		"SELECT last(value) FROM setpoint" + within + "GROUP BY time(100s), device":        "b [[1000,null],[1100,45],[1200,null]]",
		"SELECT max(value) FROM setpoint" + within +
			"AND value < 72 GROUP BY time(100s), device fill(previous) SLIMIT 1": "a [[1000,70],[1100,70],[1200,70]]",
		"SELECT sum(last) FROM (SELECT last(value) FROM setpoint" + filled + ")" +
			within + "GROUP BY time(100s)": "[[1000,115],[1100,120],[1200,120]]",
	})
}

func TestFillPreviousLeavesOutADeviceThatIsGone(t *testing.T) {
	var events []*event.Event
	for _, device := range []string{"deleted", "locked later", "quiet"} {
		events = append(events, recording{device: device, resource: "level", valueType: "Int32"}.at(time.Second, 5))
	}
	_, s := serve(t, events)
	engine := query.New(s)
	engine.Catalog().PutDevice(&meaning.Device{Name: "deleted", Deleted: true, GoneSince: int64(50 * time.Second)})
	engine.Catalog().PutDevice(&meaning.Device{Name: "locked later", Locked: true, GoneSince: int64(time.Hour)})
	checkRows(serveEngine(t, engine), map[string]string{
		"SELECT last(value) FROM level WHERE time >= 100s AND time < 200s GROUP BY time(100s), device fill(previous)": "" +
			"locked later [[100,5]]\nquiet [[100,5]]",
	})
}

func TestExpiredReadings(t *testing.T) {
	level := recording{device: "a", resource: "level", valueType: "Int32"}
	c, s := serve(t, append(level.every(day0, time.Second, 1, 1, 2), level.at(day0+day, 3)))
	cutoff := func(string, string) store.Cutoff {
		return store.Cutoff{Seq: math.MaxUint64, Origin: int64(day0 + time.Hour)}
	}
	require.NoError(t, s.Expire(t.Context(), store.Expiry{Rollups: true, Cutoff: cutoff}))
	checkValues(c, map[string]string{
		"SELECT last(value) FROM level" + between(2*time.Hour, 4*time.Hour) + "GROUP BY time(1h) fill(previous)": "2 2",
		"SELECT max(count) FROM (SELECT count(value) FROM level)":                                                "4",
		"SELECT mode(value) FROM level":                                                                          "3",
	})
	require.Contains(t, outcomeOf(c, "SELECT mode(value) FROM level").messages, "cannot use their rollups")
	require.Empty(t, outcomeOf(c, "SELECT mode(value) FROM level"+between(day, 2*day)).messages)
}

func TestNumbersWhoseNewestReadingIsNone(t *testing.T) {
	sensor := func(device, valueType string) recording {
		return recording{device: device, resource: "temp", valueType: valueType}
	}
	unknown := sensor("c", "Float128").at(3*time.Second, "7")
	unknown.Readings[0].Flag(event.FlagUnknownType)
	c, _ := serve(t, slices.Concat(
		sensor("a", "Float32").every(time.Second, time.Second, 1, 2),
		sensor("b", "Float32").every(time.Second, time.Second, 3, 4),
		sensor("c", "Float32").every(time.Second, time.Second, 5, 6),
		[]*event.Event{sensor("b", "String").at(3*time.Second, "overflow"), unknown},
		sensor("d", "String").every(time.Second, time.Second, "no probe"),
	))
	checkRows(c, map[string]string{
		"SELECT mean(value) FROM temp GROUP BY device":                        "a [[0,1.5]]\nb [[0,3.5]]\nc [[0,5.5]]",
		"SELECT mean(value) FROM temp WHERE time < 2s GROUP BY device":        "a [[0,1]]\nb [[0,3]]\nc [[0,5]]",
		"SELECT mean(value), count(value) FROM temp WHERE device = 'b'":       "[[0,3.5,2]]",
		"SELECT mean(value) FROM temp WHERE device = 'b' AND time > 2s":       "",
		"SELECT value FROM temp WHERE device = 'b'":                           "[[1,3],[2,4]]",
		"SELECT value FROM temp WHERE device = 'b' AND value > 3":             "[[2,4]]",
		"SELECT difference(value) FROM temp GROUP BY device":                  "a [[2,1]]\nb [[2,1]]\nc [[2,1]]",
		"SELECT last(value) FROM temp WHERE device =~ /[bc]/ GROUP BY device": `b [[3,"overflow"]]` + "\nc [[2,6]]",
	})
	require.Contains(t, outcomeOf(c, "SELECT mean(value) FROM temp GROUP BY device").messages, "temp of d holds text")
}

func TestEventTagsInWhere(t *testing.T) {
	meter := func(device, tags string) recording {
		return recording{device: device, resource: "power", valueType: "Int32", tags: tags}
	}
	own := meter("c", `{"site":"york"}`).at(9*time.Second, 100)
	own.Readings[0].Tags = `{"site":"leeds"}`
	c, _ := serve(t, slices.Concat(
		meter("a", `{"site":"leeds","line":1}`).every(time.Second, time.Second, 1, 2),
		meter("a", `{"site":"leeds","line":2}`).every(3*time.Second, time.Second, 3),
		meter("b", `{"site":"york"}`).every(5*time.Second, time.Second, 10, 20),
		meter("d", "").every(7*time.Second, time.Second, 7),
		[]*event.Event{own},
	))
	checkRows(c, map[string]string{
		"SELECT value FROM power WHERE site = 'leeds'":                           "[[1,1],[2,2],[3,3],[9,100]]",
		"SELECT value FROM power WHERE site = ''":                                "[[7,7]]",
		"SELECT sum(value) FROM power WHERE site =~ /^y/ OR line = '2'":          "[[0,33]]",
		"SELECT last(value), device FROM power WHERE site = 'york'":              `[[6,20,"b"]]`,
		"SELECT mean(value) FROM power WHERE site = 'leeds' GROUP BY device":     "a [[0,2]]\nc [[0,100]]",
		"SELECT count(value) FROM power WHERE site = 'leeds' AND value > 1":      "[[0,3]]",
		"SELECT max(value) FROM (SELECT value FROM power WHERE site != 'leeds')": "[[6,20]]",
	})
	require.Contains(t, outcomeOf(c, "SELECT increase(value) FROM power WHERE site = 'leeds'").err, "event tag site")
	require.Contains(t, outcomeOf(c, "SELECT sum(value) FROM power GROUP BY site").err, "event tag site")
}

func TestWhatIsHeldInMemoryIsBounded(t *testing.T) {
	notes := recording{device: "a", resource: "note", valueType: "String"}
	var events []*event.Event
	for i := range 20 {
		events = append(events, notes.at(time.Duration(i)*time.Second, strings.Repeat(string(rune('a'+i)), 1<<20)))
	}
	c, _ := serve(t, events)
	for statement, want := range map[string]string{
		"SELECT distinct(value) FROM note":                  "16 MiB of text",
		"SELECT mode(value) FROM note":                      "16 MiB of text",
		"SELECT count(value) FROM (SELECT value FROM note)": "16 MiB of text",
		"SELECT count(*) FROM (SELECT count(value)" + strings.Repeat(", count(value)", 3) +
			" FROM note WHERE time < 90000s GROUP BY time(1s))" + strings.Repeat(
			", (SELECT count(value) FROM note WHERE time < 90000s GROUP BY time(1s))", 2): "1000000 values",
	} {
		got := outcomeOf(c, statement)
		require.Contains(t, got.err, want, statement)
		require.Empty(t, got.rows, statement)
	}
	// Each of these ranks 7,000 rows, which are too many together.
	ranks := "SELECT median(n)" + strings.Repeat(", median(n)", 31) +
		" FROM (SELECT count(value) AS n FROM note WHERE time < 7000s GROUP BY time(1s) fill(0))"
	require.Contains(t, outcomeOf(c, ranks).err, "more than 200000")

	// What a bucket held is let go at its end.
	checkRows(c, map[string]string{
		"SELECT count(distinct(value)) FROM note WHERE time < 10s GROUP BY time(5s)": "[[0,5],[5,5]]",
	})
}
