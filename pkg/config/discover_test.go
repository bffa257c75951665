package config

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/testserver"
)

func TestFinderNeedsARegistry(t *testing.T) {
	require.Nil(t, testSources(t, "").Finder(RegistrySettings{}, "core-data"))
}

func TestFinderFollowsAServiceInConsul(t *testing.T) {
	sources := testSources(t, "")
	sources.Flags.Provider = "consul.http://" + testserver.Start(t, testserver.Consul()).Addr()
	find := sources.Finder(RegistrySettings{}, "core-data")
	_, err := find(t.Context())
	require.ErrorContains(t, err, "core-data is not registered with Consul")

	registry, err := sources.registry(RegistrySettings{})
	require.NoError(t, err)
	for range 2 {
		port, err := testserver.FreePort()
		require.NoError(t, err)
		registration := Registration{"http", testserver.Host, port, time.Hour, "core-data"}
		require.NoError(t, registry.register(t.Context(), registration))
		address, err := find(t.Context())
		require.NoError(t, err)
		require.Equal(t, registration.pingURL(), address+pingPath)
	}
}
