package app

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg"
	"github.com/edgexfoundry/app-functions-sdk-go/v3/pkg/interfaces"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/container"
	bootstrap "github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/interfaces"
	"github.com/edgexfoundry/go-mod-bootstrap/v3/di"
	"github.com/labstack/echo/v4"

	"github.com/edgehistorian/app-historian/pkg/ingest"
)

// This file holds all that we know of the SDK's insides.

// handover is all the configuration that the SDK sees; pkg/config resolves the
// real one. It turns off the SDK's bus client, which would hold up the start,
// and its listener, which buffers every reply and is never shut down.
const handover = `
Writable: {LogLevel: WARN}
Service: {RequestTimeout: 5s, StartupMsg: The historian is ready}
MessageBus: {Disabled: true}
Trigger: {Type: ` + ingest.TriggerType + `}
HttpServer: {Protocol: https, SecretName: ` + parkingSecret + `}
`

// parkingSecret is asked for by the SDK's listener before it opens a port. It never gets an answer.
const parkingSecret = "sdk-listener"

// sdk is the SDK's service, with the parts of it that no public method gives.
type sdk struct {
	interfaces.ApplicationService
	container *di.Container
	router    *echo.Echo
	secrets   bootstrap.SecretProviderExt
}

const secureVariable = "EDGEX_SECURITY_SECRET_STORE"

// isSecure differs from the SDK in taking an unset variable for "false", so that the binary runs as it is.
func isSecure() bool {
	mode := os.Getenv(secureVariable)
	return mode != "" && !strings.EqualFold(mode, "false")
}

// newSDK starts the SDK, which in secure mode waits for the secret store.
func newSDK(serviceKey string) (*sdk, error) {
	if os.Getenv("SECRETSTORE_AUTHENTICATION_AUTHTOKEN") != "" {
		return nil, errors.New("the SDK would log SECRETSTORE_AUTHENTICATION_AUTHTOKEN; name a file in SECRETSTORE_TOKENFILE instead")
	}
	// The SDK reads only from a path. A pipe has one, and needs no writable folder.
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	_, err = writer.WriteString(handover)
	if err = errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}

	defer stageProcess("-s", "-cd=/dev/fd", fmt.Sprint("-cf=", reader.Fd()))()
	service, ok := pkg.NewAppServiceWithTargetType(serviceKey, &[]byte{})
	if !ok {
		return nil, errors.New("the EdgeX SDK did not start; the log says why")
	}

	dic, err := privateField[di.Container](service.BuildContext("", ""), "Dic")
	if err != nil {
		return nil, err
	}
	router, err := privateField[echo.Echo](service, "webserver", "router")
	if err != nil {
		return nil, err
	}
	secrets := container.SecretProviderExtFrom(dic.Get)
	return &sdk{ApplicationService: service, container: dic, router: router, secrets: secrets}, nil
}

// privateField follows fields that point to structs, from one of the SDK's values to a *T that is not nil.
func privateField[T any](owner any, path ...string) (*T, error) {
	value, want := reflect.ValueOf(owner), reflect.TypeFor[*T]()
	for _, name := range path {
		if value.Kind() == reflect.Pointer && value.Elem().Kind() == reflect.Struct {
			value = value.Elem().FieldByName(name)
		} else {
			value = reflect.Value{}
		}
	}
	if !value.IsValid() || value.Type() != want || value.IsNil() {
		return nil, fmt.Errorf("this version of the EdgeX SDK does not fit: its %T has no %s at %s; "+
			"build with the version that the release's go.mod names, or adapt pkg/app/sdk.go",
			owner, want, strings.Join(path, "."))
	}
	return (*T)(value.UnsafePointer()), nil
}

// stageProcess shows the SDK a command line and an environment that cannot
// change the handover, and returns a function that brings back the real ones.
func stageProcess(args ...string) (restore func()) {
	realArgs, realEnvironment := os.Args, os.Environ()
	os.Args = append([]string{realArgs[0]}, args...)
	for _, variable := range realEnvironment {
		name, _, _ := strings.Cut(variable, "=")
		switch section, _, _ := strings.Cut(name, "_"); section {
		case "WRITABLE", "SERVICE", "MESSAGEBUS", "TRIGGER", "HTTPSERVER", "EDGEX":
			if !strings.HasPrefix(name, "EDGEX_STARTUP_") && name != secureVariable {
				_ = os.Unsetenv(name)
			}
		}
	}
	_ = os.Setenv(secureVariable, fmt.Sprint(isSecure()))
	_ = os.Setenv("EDGEX_DISABLE_JWT_VALIDATION", "true") // our guard checks every request, once
	return func() {
		os.Args = realArgs
		for _, variable := range realEnvironment {
			if name, value, _ := strings.Cut(variable, "="); !strings.HasPrefix(name, "EDGEX_DISABLE_JWT") {
				_ = os.Setenv(name, value)
			}
		}
	}
}

// provide replaces one of the SDK's services.
func (s *sdk) provide(name string, service any) {
	s.container.Update(di.ServiceConstructorMap{name: func(di.Get) any { return service }})
}

// useSecrets must be called before Run, or the SDK's listener fails the service.
func (s *sdk) useSecrets(secrets bootstrap.SecretProvider) {
	s.provide(container.SecretProviderName, listenerParking{secrets})
}

type listenerParking struct{ bootstrap.SecretProvider }

func (p listenerParking) GetSecret(name string, keys ...string) (map[string]string, error) {
	if name == parkingSecret {
		select {}
	}
	return p.SecretProvider.GetSecret(name, keys...)
}
