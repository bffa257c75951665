package app

import (
	"os"
	"regexp"
	"strings"
	"testing"

	edgex "github.com/edgexfoundry/go-mod-bootstrap/v3/config"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/res"
)

func leaves(tree any, path string) (paths []string) {
	section, _ := tree.(map[string]any)
	for name, child := range section {
		paths = append(paths, leaves(child, path+"."+name)...)
	}
	if len(paths) == 0 {
		return []string{strings.TrimPrefix(path, ".")}
	}
	return paths
}

func TestEverySettingHasADefaultAndIsDocumented(t *testing.T) {
	var defaults map[string]any
	require.NoError(t, yaml.Unmarshal(res.Configuration, &defaults))
	settings, err := LocalSettings(t.Context(), config.Flags{})
	require.NoError(t, err)
	paths := leaves(config.Redacted(settings), "")
	require.ElementsMatch(t, paths, leaves(defaults, ""))

	manual, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	for _, path := range paths {
		name := regexp.MustCompile("[`.]" + path[strings.LastIndex(path, ".")+1:] + "[`.]") // alone, or in a dotted path
		require.True(t, name.Match(manual), "docs/configuration.md lacks %s", path)
	}
	for name := range new(App).telemetry() {
		require.Contains(t, settings.Writable.Telemetry.Metrics, name)
	}
}

func TestUsersSecretJoinsTheStacks(t *testing.T) {
	w := Writable{InsecureSecrets: map[string]edgex.InsecureSecretsInfo{
		"DB":       {SecretName: "mqtt-bus", SecretData: map[string]string{"username": "stack", "password": ""}},
		"mqtt_bus": {SecretData: map[string]string{"password": "mine"}},
	}}
	secret, err := w.Secret("mqtt-bus")
	require.NoError(t, err)
	require.Equal(t, map[string]string{"username": "stack", "password": "mine"}, secret)
	_, err = w.Secret("DB")
	require.ErrorContains(t, err, `"DB"`)
}
