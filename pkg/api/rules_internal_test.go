package api

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnExpressionWithoutQuotesIsNamed(t *testing.T) {
	_, err := decodeRule([]byte(`{"name": "a", "set": {"value": 5}}`))
	require.ErrorContains(t, err, ": value must be text, in double quotes")
}
