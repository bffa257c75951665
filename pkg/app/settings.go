package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/environment"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/secret"
	edgex "github.com/edgexfoundry/go-mod-bootstrap/v3/config"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/common"

	"github.com/edgehistorian/app-historian/pkg/alert"
	"github.com/edgehistorian/app-historian/pkg/api"
	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/bus"
	"github.com/edgehistorian/app-historian/pkg/catchup"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/control"
	"github.com/edgehistorian/app-historian/pkg/forward"
	"github.com/edgehistorian/app-historian/pkg/ingest"
	"github.com/edgehistorian/app-historian/pkg/meaning"
	"github.com/edgehistorian/app-historian/pkg/metadata"
	"github.com/edgehistorian/app-historian/pkg/retention"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/res"
)

// Settings is the shape of res/configuration.yaml. A new part adds its own
// struct to Historian, its defaults to that file, and its rows to docs/configuration.md.
type Settings struct {
	Writable   Writable
	Service    Service
	HttpServer HTTPServer //nolint:revive // EdgeX's spelling, which /config shows
	Registry   config.RegistrySettings
	Clients    map[string]Client
	MessageBus bus.Settings
	Trigger    Trigger
	Historian  Historian
}

// Historian holds the settings that are ours alone.
type Historian struct {
	Store               store.Settings
	Series              meaning.Settings
	Ingest              ingest.Settings
	Alerts              alert.Settings
	Channels            alert.Channels
	Retention           retention.Settings
	Forwarding          forward.Shared
	Forwarders          map[string]forward.Settings
	PublishPostedEvents bool
	Auth                auth.Settings
	Control             control.Settings
	Metadata            metadata.Settings
	Catchup             catchup.Settings
}

// Writable is EdgeX's section of that name.
type Writable struct {
	LogLevel        string
	InsecureSecrets edgex.InsecureSecrets
	Telemetry       struct {
		Interval time.Duration
		Metrics  map[string]bool
		Tags     map[string]string
	}
}

// Validate names the first setting that is wrong.
func (w Writable) Validate() error {
	if levels := []string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR"}; !slices.Contains(levels, strings.ToUpper(w.LogLevel)) {
		return fmt.Errorf("LogLevel is %q; it must be one of %s", w.LogLevel, strings.Join(levels, ", "))
	}
	return nil
}

// Service is EdgeX's section of that name.
type Service struct {
	Host                  string
	Port                  int
	ServerBindAddr        string
	HealthCheckInterval   time.Duration
	EnableNameFieldEscape bool
	CORSConfiguration     edgex.CORSConfigurationInfo
	api.Settings
}

// Validate names the first setting that is wrong.
func (s Service) Validate() error {
	switch {
	case s.Host == "":
		return errors.New("Host is empty")
	case s.Port < 1 || s.Port > 65535:
		return fmt.Errorf("Port is %d; it must be from 1 to 65535", s.Port)
	case s.HealthCheckInterval < time.Second:
		return errors.New("HealthCheckInterval must be at least 1s")
	}
	return s.Settings.Validate()
}

// HTTPServer is EdgeX's section HttpServer.
type HTTPServer struct{ Protocol, SecretName, HTTPSCertName, HTTPSKeyName string }

// Validate names the first setting that is wrong.
func (h HTTPServer) Validate() error {
	if h.Protocol != "http" && h.Protocol != "https" {
		return fmt.Errorf("Protocol is %q; it must be http or https", h.Protocol)
	}
	return nil
}

// Trigger is EdgeX's section of that name.
type Trigger struct{ SubscribeTopics []string }

// Validate names the first setting that is wrong.
func (t Trigger) Validate() error {
	if len(t.SubscribeTopics) == 0 {
		return errors.New("SubscribeTopics is empty; to do without the bus, set MessageBus.Disabled")
	}
	for _, topic := range t.SubscribeTopics {
		if err := bus.ValidateFilter(topic); err != nil {
			return fmt.Errorf("SubscribeTopics: %w", err)
		}
	}
	return nil
}

// coreDataKeys are what core-data leaves in the provider, in the folder that we take over with its service key.
var coreDataKeys = []string{
	"MaxEventSize", "Retention", "Database", "Clients.core-metadata",
	"Writable.PersistData", "Writable.EventPurge", "Service.StartupMsg",
}

// newSources gathers what the process was given. Its log and secrets do nothing.
func newSources(flags config.Flags) config.Sources {
	flags.ServiceKey = cmp.Or(flags.ServiceKey, ServiceKey)
	var foreign []string
	if flags.ServiceKey == common.CoreDataServiceKey {
		foreign = coreDataKeys
	}
	return config.Sources{
		Foreign:  foreign,
		Defaults: res.Configuration,
		Presets:  map[string]string{"MessageBus.Optional.ClientId": flags.ServiceKey},
		Environ:  os.Environ(),
		Flags:    flags,
		Secrets:  &secret.InsecureProvider{},
		Log:      logger.NewMockClient(),
	}
}

// LocalSettings resolves the settings for a command that runs beside the
// service. It asks no provider, and logs nothing.
func LocalSettings(ctx context.Context, flags config.Flags) (*Settings, error) {
	flags.Provider = ""
	live, err := config.Load[Settings](ctx, newSources(flags))
	if err != nil {
		return nil, err
	}
	return live.Current(), nil
}

func (a *App) loadSettings() (err error) {
	a.sources.Secrets, a.sources.Log = a.sdk.secrets, a.log
	a.sources.Patience = time.Duration(environment.GetStartupInfo(a.sources.Flags.ServiceKey).Duration) * time.Second
	a.allowFallback()
	if a.settings, err = config.Load[Settings](a.ctx, a.sources); err != nil {
		return err
	}
	a.settings.Follow(func(s *Settings) {
		// EdgeX's logger has no lock: a line that meets the change may be dropped.
		if level := strings.ToUpper(s.Writable.LogLevel); level != a.log.LogLevel() {
			_ = a.log.SetLogLevel(level) // Validate has checked it
		}
	}, "Writable.LogLevel")
	return nil
}

func (a *App) probeSettings() map[string]string {
	state := a.settings.State()
	var text string
	switch {
	case state.Refused != "":
		text = fmt.Sprintf("The settings in %s are refused, and the last good ones stay: %s.", state.Provider, state.Refused)
	case state.Unreachable != "":
		text = fmt.Sprintf("The service started on its last good settings, as %s does not give any.", state.Provider)
	default:
		return nil
	}
	if len(state.Missing) > 0 {
		text += " It does without " + strings.Join(state.Missing, ", ") + "."
	}
	return trouble("%s", text)
}

// joinStack comes last, when every part follows its settings and the health check can pass.
func (a *App) joinStack() error {
	a.api.Watch(api.Monitor{Name: "settings", Status: func() any { return a.settings.State() }})
	if err := a.register(); err != nil {
		return err
	}
	a.background(a.settings.Watch) // which keeps the settings as good, so nothing after it may fail
	return nil
}

func (a *App) register() error {
	if !a.sources.Flags.Registry {
		return nil
	}
	s := a.settings.Current()
	stayRegistered, err := a.sources.Registrar(s.Registry, config.Registration{
		Protocol: s.HttpServer.Protocol, Host: s.Service.Host, Port: s.Service.Port, CheckInterval: s.Service.HealthCheckInterval,
	})
	if err == nil {
		a.background(stayRegistered)
	}
	return err
}
