package app

import "github.com/edgehistorian/app-historian/pkg/client"

// locate returns the way to another EdgeX service: at the URL that configured gives,
// or else where the registry says. It calls nothing, so it cannot hold up the start.
func (a *App) locate(serviceKey string, configured func() string) *client.Peer {
	return &client.Peer{
		Configured: configured,
		Find:       a.sources.Finder(a.settings.Current().Registry, serviceKey),
		Token:      a.sdk.secrets.GetSelfJWT,
	}
}
