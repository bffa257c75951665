package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnExpressionWithoutQuotesIsNamed(t *testing.T) {
	_, err := decodeRule([]byte(`{"name": "a", "set": {"value": 5}}`))
	require.ErrorContains(t, err, ": set.value must be text, in double quotes")
}

func TestAFieldOfTheWrongKindIsNamedInTheUsersTerms(t *testing.T) {
	for body, want := range map[string]string{
		`{"rate": {"limit": "5"}}`:        ": rate.limit must be a number",
		`{"deviation": {"clear": "2,5"}}`: ": deviation.clear must be a number",
		`{"rate": {"limit": 1e999}}`:      ": rate.limit is out of range",
		`{"rate": 5}`:                     ": rate must be an object, in braces",
		`{"enabled": "yes"}`:              ": enabled must be true or false",
		`{"channels": "ops"}`:             ": channels must be a list, in square brackets",
		`{"channels": [1]}`:               ": channels must be text, in double quotes",
		`{"for": 30}`:                     ": for must be text, in double quotes",
		`{"wen": "true"}`:                 `: unknown field "wen"`,
	} {
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
		_, err := readAlertRule(httptest.NewRecorder(), request)
		require.ErrorContains(t, err, want)
	}
}
