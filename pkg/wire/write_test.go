package wire_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

func TestEventIsWrittenAsEdgeXWritesIt(t *testing.T) {
	require.Equal(t, "x"+pumpEvent, string(wire.AppendEvent([]byte("x"), pump(), false)))
}

func TestNumeric(t *testing.T) {
	for _, c := range [][3]string{
		{"Float64", "2.150000e+01", `2.150000e+01`},
		{"Float64", ".5", `0.5`},
		{"Float64", "NaN", `"NaN"`},
		{"Float64", "+Inf", `"+Inf"`},
		{"Float64", "", `""`},
		{"Uint64", "18446744073709551615", `18446744073709551615`},
		{"Int8", "+007", `7`},
		{"Int32", "abc", `"abc"`},
		{"Bool", "true", `"true"`},
		{"String", "12", `"12"`},
		{"Int16Array", "[1, -2]", `[1,-2]`},
		{"Int16Array", `["1","2"]`, `[1,2]`},
		{"Int16Array", "[]", `[]`},
		{"Int16Array", "", `""`},
		{"Float32Array", "[1, NaN]", `"[1, NaN]"`},
	} {
		written := string(wire.AppendReading(nil, pump(), &event.Reading{Type: c[0], Value: c[1]}, true))
		require.True(t, strings.HasSuffix(written, `"valueType":"`+c[0]+`","value":`+c[2]+`}`), written)
	}
}

func TestAnyByteAtAnyPlaceInAString(t *testing.T) {
	for b := range 256 {
		for at := range 18 {
			text := []byte("abcdefghijklmnopqr")
			text[at] = byte(b)
			want := strings.ToValidUTF8(string(text), "\ufffd")
			written := wire.AppendString(nil, string(text))
			var got string
			require.NoError(t, json.Unmarshal(written, &got))
			require.Equal(t, want, got)
			require.Equal(t, want, decode(t, `{"id":`+string(written)+`}`).ID)
		}
	}
}

func TestBrokenBase64IsNeverTakenForData(t *testing.T) {
	for b := byte(' '); b < 0x7f; b++ {
		for _, at := range []int{0, 31, 100, 197} {
			text := []byte(strings.Repeat("QUJD", 50))
			text[at] = b
			quoted := wire.AppendString(nil, string(text))
			var want []byte
			valid := json.Unmarshal(quoted, &want) == nil
			r := decode(t, withReading(`"binaryValue":`+string(quoted))).Readings[0]
			if require.Equal(t, valid, r.Kind == event.Binary, "%s", text); !valid {
				want = text
			}
			require.Equal(t, string(want), r.Value)
		}
	}
}
