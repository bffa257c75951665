package config

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/interfaces"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/clients/logger"
)

// ownSection is where an unknown key can only be a mistake.
const ownSection = "Historian"

// edgexSections may hold keys that other EdgeX services read and we do not.
var edgexSections = []string{
	"Writable", "Service", "HttpServer", "Registry", "MessageBus", "Trigger", "Clients", "Database", "ApplicationSettings",
}

// Sources are the inputs of Load.
type Sources struct {
	Defaults []byte // YAML
	// Presets replace defaults, and Forced values beat every layer. Both go by dotted path.
	Presets, Forced map[string]string
	Environ         []string
	Flags           Flags
	// Secrets gives the provider's access token, and headers for files behind a URL.
	Secrets interfaces.SecretProviderExt
	// Patience is how long Load waits for the provider and its common configuration.
	Patience time.Duration
	// Foreign are dotted paths that another service has left in the provider's folder for ours. They are no mistake.
	Foreign []string

	// LastGoodDir is the dotted path of the setting that names a folder for the last good settings.
	// Without it none are kept.
	LastGoodDir string
	// LastGoodCipher, unless nil, encrypts them.
	LastGoodCipher Cipher
	// Grace is how long Load waits for the provider when it has the last good settings.
	Grace time.Duration
	// FailedStart is why the service could not start with the provider's settings. Load then refuses them.
	FailedStart string
	// Restart, unless nil, is called if a provider that was away at the start has settings that need a restart.
	Restart func()

	Log logger.LoggingClient
}

// Live holds the settings in force. With a provider, Watch keeps them current.
type Live[T any] struct {
	sources  Sources
	provider provider // nil without -cp
	current  atomic.Pointer[T]
	state    atomic.Pointer[State]

	lock                                         sync.Mutex // guards what follows, and orders calls to followers
	defaults, common, file, private, environment layer
	applied                                      layer // what current was decoded from
	followers                                    []follower[T]

	saved   []byte // the content of the last good settings' file
	unsaved bool   // the provider's settings have been put in force since
	saving  outage
}

// Load resolves and validates the settings. With a provider it waits for the
// common configuration, and seeds the service's own keys once they prove valid.
// If they cannot be read or are not valid, it takes the last good ones, and State says so.
func Load[T any](ctx context.Context, sources Sources) (*Live[T], error) {
	l := &Live[T]{sources: sources, saving: outage{log: sources.Log, what: "Saving the last good settings"}}
	l.state.Store(&State{})
	err := l.readLocalLayers()
	switch {
	case err != nil:
	case sources.Flags.Provider == "":
		err = l.startWith(l.merged())
	default:
		err = l.startFromProvider(ctx)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// startWith puts the first settings in force, if they are valid.
func (l *Live[T]) startWith(values layer) error {
	settings, err := decode[T](values)
	if err != nil {
		return err
	}
	l.applied = values
	l.current.Store(settings)
	return nil
}

// IsInEnvironment reports whether a variable gives the setting at a dotted path.
func (l *Live[T]) IsInEnvironment(path string) bool {
	_, found := l.environment[envName(path)]
	return found
}

// Current returns the settings in force, which the caller must not change.
func (l *Live[T]) Current() *T { return l.current.Load() }

func (l *Live[T]) readLocalLayers() (err error) {
	s := l.sources
	if err = s.Flags.validate(); err != nil {
		return err
	}
	if l.defaults, err = yamlLayer(s.Defaults, "the built-in defaults"); err != nil {
		return err
	}
	if l.file, err = s.fileLayer(); err != nil {
		return err
	}
	presets := commandLayer(s.Presets)
	for name := range presets {
		if l.file[name].text == l.defaults[name].text {
			delete(l.file, name) // an edited copy of the defaults must not undo a preset
		}
	}
	l.defaults = merge(l.defaults, presets)
	if l.environment, err = environmentLayer(reflect.TypeFor[T](), s.Environ); err != nil {
		return err
	}
	if s.Flags.Provider == "" {
		if l.common, err = s.commonFileLayer(); err != nil {
			return err
		}
	}
	return l.checkKeys(merge(l.defaults, l.file))
}

func commandLayer(texts map[string]string) layer {
	l := layer{}
	for path, text := range texts {
		l.add(value{strings.Split(path, "."), text, "the command"})
	}
	return l
}

// checkKeys refuses keys that name no setting, and only warns of those in EdgeX's own sections.
func (l *Live[T]) checkKeys(own layer) error {
	for _, v := range own.sorted() {
		err := checkPath(reflect.TypeFor[T](), v.path)
		switch {
		case err == nil, v.within(l.sources.Foreign...):
		case v.within(edgexSections...):
			l.sources.Log.Warnf("%s (from %s) has no effect: %v", v.name(), v.source, err)
		default:
			return fmt.Errorf("%s (from %s) is not a setting: %w", v.name(), v.source, err)
		}
	}
	return nil
}

func (l *Live[T]) merged() layer { return l.mergedWith(l.common, l.private) }

func (l *Live[T]) mergedWith(common, private layer) layer {
	below := merge(l.defaults, common, l.file, private, l.environment)
	return merge(below, l.sources.Flags.layer(below), commandLayer(l.sources.Forced))
}

func (l *Live[T]) isSetting(v value) bool { return checkPath(reflect.TypeFor[T](), v.path) == nil }
