package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/secret"
	"github.com/stretchr/testify/require"
)

// hangingSecrets gives no token. Vault does that for a minute while Consul hangs.
type hangingSecrets struct {
	*secret.InsecureProvider
	release <-chan struct{}
}

func (h hangingSecrets) GetAccessToken(string, string) (string, error) {
	<-h.release
	return "", os.ErrDeadlineExceeded
}

// aloneWith gives sources whose provider never answers, and whose last good settings are content.
func aloneWith(t *testing.T, content string, environ ...string) Sources {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, LastGoodFile), []byte(content), 0o600))
	s := testSources(t, "", append(environ, "HISTORIAN_STORE_DIR="+dir)...)
	s.Flags.Provider = "consul.http://never-called.invalid:8500"
	s.Secrets = hangingSecrets{release: t.Context().Done()}
	s.LastGoodDir, s.Grace = "Historian.Store.Dir", 10*time.Millisecond
	return s
}

func TestHangingSecretStoreDoesNotHoldUpTheLastGoodSettings(t *testing.T) {
	const content = `{
		"common": {"MessageBus/Host": "common"},
		"own": {"Historian/Store/Series": "7", "Historian/Store/Gone": "1",
			"Historian/Forwarders/a/Type": "influx", "Historian/Forwarders/b/Type": "influx"},
		"withheld": ["Historian/Forwarders/a/URL", "Historian/Forwarders/b/URL", "Historian/Gone/Password"]}`
	live := load(t, aloneWith(t, content, "HISTORIAN_FORWARDERS_B_URL=http://b/write"))
	got := live.Current()
	require.Equal(t, "common", got.MessageBus.Host)
	require.Equal(t, 7, got.Historian.Store.Series)
	require.Equal(t, map[string]forwarderSettings{"b": {"influx", "http://b/write"}}, got.Historian.Forwarders)
	require.Contains(t, live.State().Missing, "Historian.Forwarders.a.URL")
	require.NotEmpty(t, live.State().Unreachable)
}

func TestDamagedLastGoodSettingsAreNotUsed(t *testing.T) {
	s := aloneWith(t, `{"own": {"Historian/Store/Series": "0"}}`)
	_, err := Load[testSettings](t.Context(), s)
	require.ErrorContains(t, err, "the last good settings do not work either: Historian.Store.Series")

	s = aloneWith(t, `{"own": {"Historian/St`)
	live := &Live[testSettings]{sources: s}
	require.NoError(t, live.readLocalLayers())
	require.Nil(t, live.readLastGood())
	require.Contains(t, fmt.Sprint(s.Log), "Cannot read the last good settings")
}

func TestLastGoodSettingsHoldNoSecret(t *testing.T) {
	live := load(t, testSources(t, "", "MESSAGEBUS_OPTIONAL_USERNAME=hunter2"))
	live.private = keysLayer(map[string]string{
		"Writable/InsecureSecrets/a/SecretData/anything": "hunter2",
		"messagebus/optional/PASSWORD":                   "hunter2",
		"MessageBus/Optional/KeyPEMBlock":                "hunter2",
		"Historian/Forwarders/a/URL":                     "postgres://me:hunter2@db:5432",
		"Historian/Forwarders/b/URL":                     " https://hook/hunter2/",
		"Historian/Forwarders/c/URL":                     "http://influx?p=hunter2",
		"Historian/Forwarders/d/URL":                     "host=db password = hunter2",
		"Historian/Forwarders/e/URL":                     "http://plain:8086/",
		"Database/Unknown":                               "hunter2",
	}, "the provider")
	require.NoError(t, live.startWith(live.merged()))
	content := string(live.encodeInForce())
	require.NotContains(t, content, "hunter2")
	require.Contains(t, content, "http://plain:8086/")
}
