package app

import (
	"testing"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/di"
	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"
)

// An upgrade of the SDK that moves these fields fails here first.
func TestTheSDKHasThePrivateFieldsThatWeUse(t *testing.T) {
	for _, variable := range []string{secureVariable, "EDGEX_DISABLE_JWT_VALIDATION"} {
		t.Setenv(variable, "false") // newSDK sets both
	}
	s, err := newSDK("app-historian")
	require.NoError(t, err)
	require.NotEmpty(t, s.router.Routes())
	require.NotNil(t, s.secrets)
}

func TestAnSDKWithOtherPrivateFieldsIsNamed(t *testing.T) {
	type server struct{ router *echo.Echo }
	type service struct {
		webserver, unset *server
		name             string
	}
	router := echo.New()
	sdk := &service{webserver: &server{router}, unset: nil, name: "app"}
	found, err := privateField[echo.Echo](sdk, "webserver", "router")
	require.NoError(t, err)
	require.Same(t, router, found)

	for _, path := range [][]string{{"server", "router"}, {"unset", "router"}, {"name", "router"}, {"webserver"}, {"name"}} {
		_, err := privateField[echo.Echo](sdk, path...)
		require.ErrorContains(t, err, "this version of the EdgeX SDK does not fit", path)
	}
	_, err = privateField[di.Container](sdk, "webserver", "router")
	require.ErrorContains(t, err, "*app.service has no *di.Container at webserver.router")
}
