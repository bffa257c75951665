package app

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"strconv"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/handlers"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	dtos "github.com/edgexfoundry/go-mod-core-contracts/v3/dtos/common"
	"github.com/labstack/echo/v4"

	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/config"
)

const (
	// apiRoute hands pkg/api every path that is not the SDK's.
	apiRoute = "/*"
	// maxSDKBody bounds a POST to /secret. pkg/api bounds the bodies of its own routes.
	maxSDKBody = 1 << 20
)

// sdkRoles lists the router's routes that need less than Admin.
var sdkRoles = map[string]auth.Role{common.ApiPingRoute: auth.Open, common.ApiVersionRoute: auth.Viewer}

// chooseAccess comes before the store opens, so that a refusal to start leaves nothing behind.
func (a *App) chooseAccess() (err error) {
	s := a.settings.Current()
	host := cmp.Or(s.Service.ServerBindAddr, s.Service.Host)
	if a.address, err = net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(s.Service.Port))); err != nil {
		return fmt.Errorf("find the address to listen on: %w; see SERVICE_HOST and SERVICE_SERVERBINDADDR", err)
	}
	service := auth.Service{Host: s.Service.Host, Address: a.address.IP, DataDir: s.Historian.Store.Dir, StoreKey: a.storeKey}
	if cors := s.Service.CORSConfiguration; cors.EnableCORS {
		service.Origin = cors.CORSAllowedOrigin
	}
	if isSecure() {
		service.IsJWTValid, service.IssuerKey = a.sdk.secrets.IsJWTValid, a.issuerKeys()
	}
	if a.guard, err = auth.NewGuard(s.Historian.Auth, service); err != nil {
		return err
	}
	if a.guard.IsOpen() && !a.address.IP.IsLoopback() {
		a.log.Warnf("Access control is off: anyone who reaches %s can read and delete the data", a.address)
	}
	return nil
}

func (a *App) mountRoutes() error {
	a.sdk.router.Pre(handlers.ProcessCORS(a.settings.Current().Service.CORSConfiguration), a.checkAccess)
	a.sdk.router.GET(common.ApiConfigRoute, a.showConfig) // in place of the SDK's, which would show the handover
	return a.sdk.AddCustomRoute(apiRoute, interfaces.Authenticated, func(c echo.Context) error {
		a.api.ServeHTTP(c.Response().Writer, c.Request())
		return nil
	}, http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete)
}

// checkAccess stands before every route, whoever has added it.
func (a *App) checkAccess(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		w, r := c.Response().Writer, c.Request()
		if r.Method == http.MethodOptions && r.Header.Get(handlers.AccessControlRequestMethod) != "" {
			return handlers.HandlePreflight(a.settings.Current().Service.CORSConfiguration)(func(echo.Context) error { return nil })(c)
		}
		r.Header.Del(handlers.AccessControlRequestMethod) // or the SDK answers 200 to anything

		needed := auth.Viewer // to hear that a path is unknown
		if a.sdk.router.Router().Find(r.Method, echo.GetPath(r), c); c.Path() != apiRoute {
			needed = cmp.Or(sdkRoles[c.Path()], auth.Admin)
			r.Body = http.MaxBytesReader(w, r.Body, maxSDKBody)
		} else if route, found := a.api.Match(r); found {
			needed = route.Role
		}
		refusal := a.guard.Check(r, needed)
		if refusal == nil {
			return next(c)
		}
		if refusal.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		api.WriteError(w, refusal.Status, refusal.Message)
		return nil
	}
}

func (a *App) showConfig(c echo.Context) error {
	return c.JSON(http.StatusOK, dtos.NewConfigResponse(config.Redacted(a.settings.Current()), a.sources.Flags.ServiceKey))
}
