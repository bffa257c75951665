package forward

import (
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/event"
)

func TestFields(t *testing.T) {
	for want, r := range map[string]event.Reading{
		`value=2.150000e+01`:               {Type: "Float32", Value: "2.150000e+01"},
		`value=0.5`:                        {Type: "Float64", Value: "+.5"},
		`value=-7`:                         {Type: "Int8", Value: "-7"},
		`value=1`:                          {Type: "Bool", Value: "true"},
		`text="a \"b\"\\n\\"`:              {Type: "String", Value: "a \"b\"\n\\"},
		`text="[1, 2]"`:                    {Type: "Int8Array", Value: "[1, 2]"},
		`text="{\"n\":1}"`:                 {Type: "Object", Kind: event.Object, Value: `{"n":1}`},
		`text="300",flags="type-mismatch"`: {Type: "Int8", Value: "300", Flags: "type-mismatch"},
		`null=true`:                        {Type: "Int8", Kind: event.Null},
		`value=18446744073709551615,text="18446744073709551615"`: {Type: "Uint64", Value: "18446744073709551615"},
	} {
		got, unfit := appendFields(nil, &r)
		require.Equal(t, want, string(got)+unfit)
	}
}

func FuzzPlainNumber(f *testing.F) {
	for _, text := range []string{"1", "-1.5e+01", "1.", "-", "e+01", "1e+999", "0x1", "1_0", "NaN"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if isPlainNumber(text) {
			value, err := strconv.ParseFloat(text, 64)
			require.NoError(t, err)
			require.False(t, math.IsInf(value, 0) || math.IsNaN(value))
			require.Regexp(t, `^-?\d+(\.\d+)?(e[-+]\d\d)?$`, text)
		}
	})
}
