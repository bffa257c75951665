package config

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/secret"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/stretchr/testify/require"
)

type testSettings struct {
	Writable struct {
		LogLevel        string
		InsecureSecrets map[string]struct{ SecretData map[string]string }
	}
	Service    struct{ Host, ServerBindAddr string }
	MessageBus struct {
		Host     string
		Port     int
		Optional map[string]string
	}
	Historian struct {
		Store      storeSettings
		Forwarders map[string]forwarderSettings
	}
}

type storeSettings struct {
	Dir    string
	Size   int64
	MaxAge time.Duration
	Keep   bool
	Series int
	Hosts  []string
}

func (s storeSettings) Validate() error {
	if s.Series < 1 {
		return errors.New("Series must be at least 1")
	}
	return nil
}

type forwarderSettings struct{ Type, URL string }

func (s forwarderSettings) Validate() error {
	if s.URL == "" {
		return errors.New("it needs a URL")
	}
	return nil
}

const testDefaults = `
Writable: {LogLevel: INFO}
MessageBus: {Host: default, Port: 1883, Optional: {ClientId: us}}
Historian:
  Store: {Dir: ./data, Size: 64MiB, MaxAge: 0, Keep: true, Series: 10}
  Forwarders: {}
`

// testLog keeps warnings and errors.
type testLog struct {
	logger.MockLogger
	lock  sync.Mutex
	lines strings.Builder
}

func (l *testLog) Errorf(format string, args ...any) { l.Warnf(format, args...) }

func (l *testLog) Warnf(format string, args ...any) {
	l.lock.Lock()
	defer l.lock.Unlock()
	fmt.Fprintf(&l.lines, format+"\n", args...)
}

func (l *testLog) String() string {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.lines.String()
}

func testSources(t *testing.T, file string, environ ...string) Sources {
	s := Sources{
		Defaults: []byte(testDefaults), Environ: environ, Flags: Flags{ServiceKey: "app-test"},
		Secrets: &secret.InsecureProvider{}, Patience: time.Minute, Log: &testLog{},
	}
	if file != "" {
		s.Flags.Dir, s.Flags.File = filepath.Split(writeFile(t, file))
	}
	return s
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "site.yaml")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func load(t *testing.T, s Sources) *Live[testSettings] {
	t.Helper()
	live, err := Load[testSettings](t.Context(), s)
	require.NoError(t, err)
	return live
}

func TestEachLayerBeatsThoseBelow(t *testing.T) {
	s := testSources(t, "")
	host := func() string { return load(t, s).Current().MessageBus.Host }
	require.Equal(t, "default", host())
	s.Presets = map[string]string{"MessageBus.Host": "preset"}
	require.Equal(t, "preset", host())
	s.Flags.File = writeFile(t, "MessageBus: {Host: default}")
	require.Equal(t, "preset", host(), "the file only repeats the default")
	s.Flags.CommonConfig = writeFile(t, "all-services: {MessageBus: {Host: all}, Database: {Port: 1}}")
	require.Equal(t, "all", host())
	s.Flags.CommonConfig = writeFile(t, "all-services: {MessageBus: {Host: all}}\napp-services: {MessageBus: {Host: app}}")
	require.Equal(t, "app", host())
	s.Flags.File = writeFile(t, "messagebus: {host: file}")
	require.Equal(t, "file", host())
	s.Environ = []string{"MESSAGEBUS_HOST=environment"}
	require.Equal(t, "environment", host())
	s.Flags.RemoteHosts = "me,remote,0.0.0.0"
	require.Equal(t, "remote", host())
	require.Equal(t, "0.0.0.0", load(t, s).Current().Service.ServerBindAddr)
	s.Forced = map[string]string{"MessageBus.Host": "forced"}
	require.Equal(t, "forced", host())
	require.Equal(t, 1883, load(t, s).Current().MessageBus.Port)
}

func TestEnvironmentReachesMapEntries(t *testing.T) {
	got := load(t, testSources(t, "Historian: {Forwarders: {My-Cloud: {Type: influx}}}",
		"HISTORIAN_FORWARDERS_MY_CLOUD_URL=http://a", "HISTORIAN_FORWARDERS_OLD_URL_URL=http://b",
		"MESSAGEBUS_OPTIONAL_CLIENTID=x", "WRITABLE_INSECURESECRETS_MQTT_BUS_SECRETDATA_PASSWORD=a=b",
		"HISTORIAN_STORE_DIR=", "HISTORIAN_TOKEN=t", "HISTORIAN_PORT_80_TCP=k8s", "SERVICE_NAME=other", "PATH=/bin",
	)).Current()
	require.Equal(t, map[string]forwarderSettings{"My-Cloud": {"influx", "http://a"}, "old_url": {"", "http://b"}}, got.Historian.Forwarders)
	require.Equal(t, map[string]string{"ClientId": "x"}, got.MessageBus.Optional)
	require.Equal(t, "a=b", got.Writable.InsecureSecrets["mqtt_bus"].SecretData["password"])
	require.Equal(t, "./data", got.Historian.Store.Dir)
}

func TestFileAsUsersSaveIt(t *testing.T) {
	plain := "Historian:\n  Store:\n    Dir: 007\n    Size: 1.5 GiB\n    MaxAge: 1d12h\n    Keep: False\n    Hosts: [a, b]\n  Forwarders:\n"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00"
	for _, file := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "---\n" + plain, utf16,
		strings.Replace(plain, "[a, b]", `"a , b,"`, 1)} {
		require.Equal(t, storeSettings{"007", 3 << 29, 36 * time.Hour, false, 10, []string{"a", "b"}},
			load(t, testSources(t, file)).Current().Historian.Store)
	}
	require.Equal(t, "./data", load(t, testSources(t, "# nothing yet\n")).Current().Historian.Store.Dir)
}

func TestErrorsNameTheSettingAndItsSource(t *testing.T) {
	for _, c := range []struct{ file, variable, want string }{
		{"Historian:\n  Store:\n    Dri: x", "", `Historian.Store.Dri \(from .*site.yaml, line 3\) is not a setting: Historian.Store has Dir, Size`},
		{"Historain: {Store: {Dir: x}}", "", `Historain.Store.Dir .* the top level has Writable`},
		{"Historian: {Store: x}", "", `Historian.Store .* is not a setting`},
		{"Historian: {Store: {Dir: {a: b}}}", "", `Historian.Store.Dir takes a value`},
		{"Historian: {Store: {Dir: a, dir: b}}", "", `is also set as`},
		{"Historian: {Forwarders: [{URL: a}]}", "", `named entries go in a map`},
		{"Historian:\n\tStore: x", "", `site.yaml: yaml: line 2`},
		{"Historian: {}\n---\nHistorian: {Store: {Dir: x}}", "", `more than one document`},
		{"a: &a {b: *a}", "", `nested deeper|contains itself`},
		{"just text", "", `expected keys`},
		{"", "HISTORIAN_STORE_DIRR=x", `HISTORIAN_STORE_DIRR names no setting: .* has Dir, Size`},
		{"", "HISTORIAN_FORWARDERS_CLOUD_ULR=x", `HISTORIAN_FORWARDERS_CLOUD_ULR names no setting: .* has Type, URL`},
		{"", "HISTORIAN_STORE_MAXAGE=30", `Historian.Store.MaxAge \(from the variable HISTORIAN_STORE_MAXAGE\): "30" is not a duration`},
		{"", "HISTORIAN_STORE_SIZE=1,5GiB", `Historian.Store.Size .* not a size`},
		{"", "HISTORIAN_STORE_SIZE=-1", `not a size`},
		{"", "HISTORIAN_STORE_KEEP=maybe", `Historian.Store.Keep .* not true or false`},
		{"", "MESSAGEBUS_PORT=tcp://x", `MessageBus.Port .* not a whole number`},
		{"", "HISTORIAN_STORE_SERIES=0", `^Historian.Store.Series must be at least 1$`},
		{"", "HISTORIAN_FORWARDERS_CLOUD_TYPE=influx", `^Historian.Forwarders.cloud: it needs a URL$`},
	} {
		_, err := Load[testSettings](t.Context(), testSources(t, c.file, c.variable))
		require.Error(t, err, c)
		require.Regexp(t, c.want, err.Error())
	}
}

func TestUnusedEdgeXKeyOnlyWarns(t *testing.T) {
	s := testSources(t, "Service: {Prot: 1}")
	load(t, s)
	require.Contains(t, fmt.Sprint(s.Log), "Service.Prot")
}

func TestWhichFileIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	s := testSources(t, "")
	s.Flags.CommonConfig = writeFile(t, "all-services: {MessageBus: {Host: common}}")
	require.NoError(t, os.Mkdir("res", 0o700))
	for content, want := range map[string]string{testDefaults: "common", "MessageBus: {Host: file}": "file"} {
		require.NoError(t, os.WriteFile("res/configuration.yaml", []byte(content), 0o600))
		require.Equal(t, want, load(t, s).Current().MessageBus.Host)
	}

	s.Flags.Profile = "missing"
	_, err := Load[testSettings](t.Context(), s)
	require.ErrorIs(t, err, os.ErrNotExist)

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "MessageBus: {Host: web}") }))
	s.Flags.File = server.URL + "/site.yaml?key=hunter2"
	require.Equal(t, "web", load(t, s).Current().MessageBus.Host)
	server.Close()
	_, err = Load[testSettings](t.Context(), s)
	require.Error(t, err)
	require.NotContains(t, err.Error(), "hunter2")
}

func TestEdgeXVariablesBeatTheirFlags(t *testing.T) {
	variables := map[string]string{"EDGEX_CONFIG_PROVIDER": "none", "EDGEX_USE_REGISTRY": "false", "EDGEX_PROFILE": "b"}
	flags := Flags{Provider: "consul.http://x:1", Registry: true, ServiceKey: "app-<profile>", Dir: "kept"}
	require.Equal(t, Flags{Profile: "b", ServiceKey: "app-b", Dir: "kept"},
		flags.WithEnvironment(func(name string) string { return variables[name] }))
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": 500 * time.Millisecond, "30d": 720 * time.Hour, "2w": 336 * time.Hour, "1.5d": 36 * time.Hour, "1d 1h30m": 1530 * time.Minute,
		"1y": 8760 * time.Hour, "12mo": 8760 * time.Hour, "12m": 12 * time.Minute, "0.5y": 4380 * time.Hour,
		"1y6mo": 13140 * time.Hour, "1mo 1w 1d 1m": 922*time.Hour + time.Minute, "292y": 292 * 8760 * time.Hour,
	} {
		got, err := ParseDuration(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "d", "7", "-1h", "-1d", "1d-1h", "1h1d", "30days", "999999d",
		"12M", "293y", "292y6mo", "1d1y", "1y1y", "1.2.3y", "y", "1y6", "1month"} {
		_, err := ParseDuration(text)
		require.Error(t, err, text)
	}
}

func TestRedacted(t *testing.T) {
	shown := fmt.Sprint(Redacted(load(t, testSources(t, "",
		"WRITABLE_INSECURESECRETS_A_SECRETDATA_ANYTHING=hunter2", "MESSAGEBUS_OPTIONAL_PASSWORD=hunter2",
		"MESSAGEBUS_OPTIONAL_KEYPEMBLOCK=hunter2", "HISTORIAN_STORE_MAXAGE=1d",
		"HISTORIAN_FORWARDERS_A_URL=postgres://me:hunter2@db:5432", "HISTORIAN_FORWARDERS_B_URL=https://hook/hunter2",
		"HISTORIAN_FORWARDERS_C_URL=http://influx?p=hunter2", "HISTORIAN_FORWARDERS_D_URL=host=db password = hunter2",
		"HISTORIAN_FORWARDERS_E_URL=mqtt://hunter2:1/2@broker",
	)).Current()))
	require.NotContains(t, shown, "hunter2")
	for _, kept := range []string{"postgres://db:5432", "ClientId:us", "MaxAge:24h0m0s", "Port:1883"} {
		require.Contains(t, shown, kept)
	}
}

func FuzzLayers(f *testing.F) {
	f.Add(testDefaults, "HISTORIAN_FORWARDERS_A_B_URL=x")
	f.Add("a: &a {b: 1}\nHistorian: {<<: *a}", "HISTORIAN_STORE_MAXAGE=1.5d2h")
	f.Fuzz(func(t *testing.T, file, variable string) {
		fromFile, _ := yamlLayer([]byte(file), "file")
		fromEnvironment, _ := environmentLayer(reflect.TypeFor[testSettings](), []string{variable})
		if got, err := decode[testSettings](merge(fromFile, fromEnvironment)); err == nil {
			require.GreaterOrEqual(t, got.Historian.Store.MaxAge, time.Duration(0))
			require.GreaterOrEqual(t, got.Historian.Store.Size, int64(0))
		}
	})
}
