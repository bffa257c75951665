package api_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func (r *rig) upload(query, text string) string {
	return string(r.Call(http.MethodPost, "import/file?name=plant.csv&"+query, text).Expect(http.StatusOK).Body)
}

func TestAnUploadIsAskedAboutPreviewedAndStored(t *testing.T) {
	r := newRig(t)
	const text = "time,meter,v,quality\n2025-03-14 08:00,a,1.5,Good\n2025-03-14 08:00,b,2.5,Bad\n"
	require.Contains(t, r.upload("", text), `"choices":[{"flag":"series-column","values":["meter"]`)
	require.Contains(t, r.upload("series-column=meter&dry-run=true", text), `"deviceName":"b","resourceName":"v","valueType":"Float64","units":"","count":1,"flagged":1`)
	require.Zero(t, r.count("reading/count"))
	require.Contains(t, r.upload("series-column=meter", text), `"stored":2,"duplicates":0`)
	require.Contains(t, r.download(""), "b,v,2.5,Float64,,bad-quality")
	require.Contains(t, r.upload("series-column=meter", text), `"stored":0,"duplicates":2`)
	require.Contains(t, r.upload("", " "), `{"error":"the file is empty"}`)
	r.Call(http.MethodPost, "import/file?decimal=dot", text).Expect(http.StatusBadRequest)
}

// The rows of one time are in different batches, and have one value in common.
func TestRowsKeptAtOneTimeAreNotTakenAsAlreadyThere(t *testing.T) {
	r := newRig(t)
	text := []byte("time,a,b\n")
	for i := range 8000 {
		text = fmt.Appendf(text, "%d,0.5,%d.5\n", 1741939200+i%4000, i)
	}
	require.Contains(t, r.upload("", string(text)), `"flag":"same-time"`)
	require.Contains(t, r.upload("same-time=keep", string(text)), `"stored":16000,"duplicates":0`)
	require.Contains(t, r.upload("same-time=keep", string(text)), `"stored":0,"duplicates":16000`)

	const tagged = "time,tag,value,x\n2025-03-14 08:00,c,1,a\n2025-03-14 09:00,c,1,a\n2025-03-14 08:00,c,1,b\n"
	require.Contains(t, r.upload("same-time=keep&series-column=none", tagged), `"stored":3,"duplicates":0`)
}
