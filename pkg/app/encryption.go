package app

import (
	"fmt"
	"path/filepath"

	"github.com/edgehistorian/app-historian/pkg/auth"
	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/store/crypt"
	"github.com/edgehistorian/app-historian/pkg/store/disk"
)

// loadStoreKey refuses a wrong or missing key before anything is written to the data folder.
func (a *App) loadStoreKey() error {
	settings := a.settings.Current().Historian.Store
	key, err := settings.LoadKey(a.secret)
	if err != nil {
		return err
	}
	a.storeKey, err = disk.KeyOf(settings.Dir, key)
	if err != nil {
		return fmt.Errorf("open %s: %w", settings.Dir, err)
	}
	if a.storeKey != nil {
		a.log = discreetLog{a.log}
	}
	return nil
}

// sealOtherFiles puts what else the service keeps in the data folder under the store's key.
func (a *App) sealOtherFiles() error {
	dir := a.settings.Current().Historian.Store.Dir
	for _, name := range []string{auth.KeyName, config.LastGoodFile} {
		if err := disk.SealFile(filepath.Join(dir, name), a.storeKey); err != nil {
			a.log.Warnf("A file in the data folder is not under the store's key: %v", err)
		}
	}
	return nil
}

// lastGoodCipher keeps the last good settings under the store's key.
type lastGoodCipher struct{ app *App }

func (c lastGoodCipher) Seal(content []byte) ([]byte, error) { return c.app.storeKey.Seal(content) }

// Unseal runs before the provider is asked, so it can only use a key that the local settings name.
func (c lastGoodCipher) Unseal(content []byte) ([]byte, error) {
	if !crypt.IsSealed(content) {
		return content, nil
	}
	local, err := LocalSettings(c.app.ctx, c.app.sources.Flags)
	if err != nil {
		return nil, err
	}
	secrets := local.Writable.Secret
	if isSecure() {
		secrets = func(name string) (map[string]string, error) { return c.app.sdk.secrets.GetSecret(name) }
	}
	key, err := local.Historian.Store.LoadKey(secrets)
	if err == nil {
		key, err = disk.KeyOf(local.Historian.Store.Dir, key)
	}
	if err != nil {
		return nil, err
	}
	return key.Unseal(content)
}
