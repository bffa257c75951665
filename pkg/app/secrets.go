package app

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/interfaces"
	"github.com/edgexfoundry/go-mod-core-contracts/v3/errors"

	"github.com/edgehistorian/app-historian/pkg/config"
)

func (a *App) useSecrets() error {
	a.settings.Follow(nil, "Writable.InsecureSecrets")
	if isSecure() {
		a.sdk.useSecrets(a.sdk.secrets)
		return nil
	}
	a.sdk.useSecrets(insecureSecrets{a.sdk.secrets, a.settings})
	return nil
}

// secret reads a secret as it is now: from the secret store in secure mode, else
// from Writable.InsecureSecrets. Parts take it as a function, and call it for each connection.
func (a *App) secret(name string) (map[string]string, error) {
	return a.sdk.SecretProvider().GetSecret(name)
}

// insecureSecrets gives the SDK's provider our settings in place of the handover.
type insecureSecrets struct {
	interfaces.SecretProvider
	settings *config.Live[Settings]
}

func (s insecureSecrets) GetSecret(name string, _ ...string) (map[string]string, error) {
	return s.settings.Current().Writable.Secret(name)
}

// Secret reads InsecureSecrets. It takes an entry's own name for a missing SecretName.
// Of two entries for one secret, such as the stack's and a user's, the values that are set count.
func (w Writable) Secret(name string) (map[string]string, error) {
	entries := w.InsecureSecrets
	var data map[string]string
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if !config.SameName(cmp.Or(entries[key].SecretName, key), name) {
			continue
		}
		if data == nil {
			data = map[string]string{}
		}
		for item, value := range entries[key].SecretData {
			data[item] = cmp.Or(value, data[item])
		}
	}
	if data == nil {
		return nil, fmt.Errorf("no entry of Writable.InsecureSecrets has the SecretName %q", name)
	}
	return data, nil
}

// StoreSecret serves POST /secret.
func (s insecureSecrets) StoreSecret(name string, data map[string]string) error {
	if strings.Contains(name+strings.Join(slices.Collect(maps.Keys(data)), ""), "/") {
		return errors.NewCommonEdgeX(errors.KindContractInvalid, "outside secure mode, a secret's name and keys may hold no slash", nil)
	}
	folder := "Writable/InsecureSecrets/" + name
	keys := map[string]string{folder + "/SecretName": name}
	for item, value := range data {
		keys[folder+"/SecretData/"+item] = value
	}
	if err := s.settings.Put(context.Background(), keys); err != nil {
		return errors.NewCommonEdgeX(errors.KindNotAllowed, "", err)
	}
	return nil
}
