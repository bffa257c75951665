package app

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/environment"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/secret"
	edgex "github.com/edgexfoundry/go-mod-bootstrap/v3/config"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/models"
	"github.com/edgexfoundry/go-mod-secrets/v3/pkg/types"
	"github.com/edgexfoundry/go-mod-secrets/v3/secrets"

	"github.com/edgehistorian/app-historian/pkg/client"
	"github.com/edgehistorian/app-historian/pkg/pause"
)

const (
	tokenCheckInterval = 2 * time.Second
	newTokenTimeout    = 30 * time.Second
)

// replaceExpiredToken runs while the SDK waits for the secret store. The service's token expires an hour
// after a stop. EdgeX 4.0's secretstore-setup writes a new one if asked, which the SDK of 3.1 does not know.
// The SDK reads the token's file again at each try, and so finds the new one.
func replaceExpiredToken(ctx context.Context, serviceKey string) {
	quiet := logger.NewMockClient()
	store, err := secret.BuildSecretStoreConfig(serviceKey, environment.NewVariables(quiet), quiet)
	if err != nil || store.RuntimeTokenProvider.Enabled {
		return // the SDK reports the error, and asks SPIFFE for a token by itself
	}
	log := logger.NewClient(serviceKey, models.InfoLog)
	for pause.For(ctx, tokenCheckInterval); ctx.Err() == nil; pause.For(ctx, tokenCheckInterval) {
		entity, expired := expiredEntity(ctx, store)
		if !expired {
			continue
		}
		if err := askForToken(ctx, entity); err == nil {
			log.Info("The secret store's token had expired, and security-secretstore-setup has replaced it")
		} else if ctx.Err() == nil {
			log.Warnf("The secret store refuses our token, and %v. On EdgeX 3.1, restart security-secretstore-setup", err)
		}
	}
}

// expiredEntity returns the id of the token's owner, if the secret store refuses the token.
func expiredEntity(ctx context.Context, store *edgex.SecretStoreInfo) (entity string, expired bool) {
	var file struct {
		Auth struct {
			Token  string `json:"client_token"`
			Entity string `json:"entity_id"`
		}
	}
	content, err := os.ReadFile(store.TokenFile)
	if err != nil || json.Unmarshal(content, &file) != nil || file.Auth.Entity == "" {
		return "", false
	}
	ctx, cancel := context.WithCancel(ctx) // ends the renewal that a client starts
	defer cancel()
	_, err = secrets.NewSecretsClient(ctx, types.SecretConfig{
		Type: store.Type, Protocol: store.Protocol, Host: store.Host, Port: store.Port,
		Namespace: store.Namespace, RootCaCertPath: store.RootCaCertPath, ServerName: store.ServerName,
		Authentication: types.AuthenticationInfo{AuthType: store.Authentication.AuthType, AuthToken: file.Auth.Token},
	}, logger.NewMockClient(), nil)
	return file.Auth.Entity, err != nil && strings.Contains(err.Error(), secret.AccessTokenAuthError)
}

// askForToken finds secretstore-setup as EdgeX 4.0's services do. Settings cannot be read before there is a token.
func askForToken(ctx context.Context, entity string) error {
	variable := func(name, usual string) string {
		return cmp.Or(os.Getenv("CLIENTS_SECURITY_SECRETSTORE_SETUP_"+name), usual)
	}
	address := net.JoinHostPort(variable("HOST", "localhost"), variable("PORT", "59843"))
	setup := client.Service{URL: variable("PROTOCOL", "http") + "://" + address}
	ctx, cancel := context.WithTimeout(ctx, newTokenTimeout)
	defer cancel()
	reply, err := setup.Call(ctx, http.MethodPut, common.ApiBase+"/token/entityId/"+url.PathEscape(entity), nil)
	if err != nil {
		return fmt.Errorf("%s gave no new one: %w", address, err)
	}
	return reply.Body.Close()
}
