package app_test

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/e2e"
	"github.com/edgehistorian/app-historian/pkg/store/storetest"
)

func TestTheStoresKeyComesFromVaultAndIsRotatedThere(t *testing.T) {
	const first, second = "the-first-key-0123456789-0123456789", "the-second-key-0123456789-0123456789"
	vault := startSecretStore(t)
	vault.write("secret/edgex/app-historian/store", map[string]any{"key": first}, nil)
	service := e2e.Start(t, append(vault.settings(), "HISTORIAN_STORE_SECRETNAME=store", "WRITABLE_LOGLEVEL=TRACE")...)
	service.Token = vault.jwt("1h")
	service.Post(someEvents(t, 1)[0]).Expect(http.StatusCreated)
	service.Stop()

	vault.write("secret/edgex/app-historian/store", map[string]any{"key": second, "previousKey": first}, nil)
	require.NoError(t, service.Start())
	require.Equal(t, 1, service.Count("event/count"))
	require.NotContains(t, fetch(t, service, "config")+service.Log(), "0123456789-")
	service.Stop()

	keyFile := filepath.Join(t.TempDir(), "key")
	require.NoError(t, os.WriteFile(keyFile, []byte(second+"\n"), 0o600))
	require.Contains(t, e2e.Run(t, nil, "verify", "--dir", service.StoreDir()).Stderr, "no key was given")
	require.Zero(t, e2e.Run(t, nil, "verify", "--dir", service.StoreDir(), "--key-file", keyFile).ExitCode)
}

func TestAKeyAmongTheInsecureSecretsIsNeverShown(t *testing.T) {
	const key = "a-key-in-the-environment-0123456789-abcdef"
	settings := []string{"HISTORIAN_STORE_SECRETNAME=store", "WRITABLE_INSECURESECRETS_STORE_SECRETDATA_KEY=" + key}
	service := e2e.Start(t, append(settings, "WRITABLE_LOGLEVEL=TRACE")...)
	require.NotContains(t, fetch(t, service, "config")+service.Log(), key)
	service.Stop()
	require.Contains(t, e2e.Run(t, nil, "verify", "--dir", service.StoreDir()).Stderr, "no key was given")
	require.Zero(t, e2e.Run(t, settings, "verify", "--dir", service.StoreDir()).ExitCode)
}

func TestTheLastGoodSettingsAreEncryptedAndStillServe(t *testing.T) {
	p := startProvider(t)
	p.put(commonKeys+"all-services/Writable/Telemetry/Tags/site", "secret-site")
	service := e2e.StartWithArgs(t, []string{p.flag}, "HISTORIAN_STORE_KEYFILE="+storetest.KeyFile(t, "store"))
	var kept []byte
	e2e.Await(t, func() (err error) {
		kept, err = os.ReadFile(filepath.Join(service.StoreDir(), "last-good-settings.json"))
		return err
	})
	require.NotContains(t, string(kept), "secret-site")
	service.Stop()
	p.away.Store(true)
	require.NoError(t, service.Start())
	require.Contains(t, fetch(t, service, "config"), "secret-site")
}

func TestTheLogOfAnEncryptedStoreNamesNoDeviceAndNoValue(t *testing.T) {
	broker := e2e.StartBroker(t, bus.MQTT)
	service := e2e.StartOn(t, broker, "HISTORIAN_STORE_KEYFILE="+storetest.KeyFile(t, "store"), "WRITABLE_LOGLEVEL=TRACE")
	good := someEvents(t, 1)[0]
	good.Device = "telltale-device"
	service.Post(good).Expect(http.StatusCreated)
	service.Call(http.MethodGet, "reading/device/name/telltale-device", "").Expect(http.StatusOK)
	bad := bus.Message{Topic: e2e.Topic + "/telltale-device", Payload: []byte(`{"telltale": `)}
	require.NoError(t, broker.Connect("sender", 1).Publish(t.Context(), bad))
	awaitText(t, service.Log, "became a dead letter")
	require.NotContains(t, service.Log(), "telltale")
}
