package app

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/secret"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/http/utils"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/config"
)

const (
	proxyAuthKey     = "security-proxy-auth"
	proxyAuthTimeout = 5 * time.Second
)

// Client is an entry of EdgeX's section Clients.
type Client struct {
	Protocol, Host string
	Port           int
}

// issuerKeys returns auth.Service.IssuerKey. EdgeX 4.0's common configuration names the service to ask.
func (a *App) issuerKeys() func(issuer string) (string, error) {
	for name, client := range a.settings.Current().Clients {
		if config.SameName(name, proxyAuthKey) {
			return func(issuer string) (string, error) { return a.issuerKey(client, issuer) }
		}
	}
	return nil
}

// issuerKey asks each time, as the secret store is asked, so that a replaced key stops working at once.
func (a *App) issuerKey(proxyAuth Client, issuer string) (string, error) {
	ctx, cancel := context.WithTimeout(a.ctx, proxyAuthTimeout)
	defer cancel()
	address := cmp.Or(proxyAuth.Protocol, "http") + "://" + net.JoinHostPort(proxyAuth.Host, strconv.Itoa(proxyAuth.Port))
	path := common.ApiBase + "/key/verification/issuer/" + common.URLEncode(issuer)
	var reply struct{ KeyData struct{ Key string } }
	err := utils.GetRequest(ctx, &reply, address, path, nil, secret.NewJWTSecretProvider(a.sdk.secrets))
	if err != nil && err.Code() != http.StatusNotFound {
		return "", fmt.Errorf("ask %s: %w", proxyAuthKey, err)
	}
	return reply.KeyData.Key, nil
}
