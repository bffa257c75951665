package store

import (
	"errors"
	"fmt"
	"strings"

	"github.com/edgehistorian/app-historian/pkg/store/crypt"
)

// Key returns the key of an encrypted store, and nil for a plain one.
func (s *Store) Key() *crypt.Key { return s.files.Key() }

// Secrets looks up a secret by its name.
type Secrets func(name string) (map[string]string, error)

// LoadKey returns the key that the settings name, or nil if they name none. secrets may be nil.
func (s Settings) LoadKey(secrets Secrets) (*crypt.Key, error) {
	key, err := s.presentKey(secrets)
	if err != nil {
		return nil, err
	}
	previous, err := crypt.ReadKey(s.PreviousKeyFile)
	if err != nil {
		return nil, fmt.Errorf("HISTORIAN_STORE_PREVIOUSKEYFILE: %w", err)
	}
	return key.Replacing(previous), nil
}

func (s Settings) presentKey(secrets Secrets) (*crypt.Key, error) {
	if s.SecretName == "" {
		key, err := crypt.ReadKey(s.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("HISTORIAN_STORE_KEYFILE: %w", err)
		}
		return key, nil
	}
	key, err := keyInSecret(s.SecretName, secrets)
	if err != nil {
		return nil, fmt.Errorf("the store's key is to come from the secret %q: %w", s.SecretName, err)
	}
	return key, nil
}

func keyInSecret(name string, secrets Secrets) (*crypt.Key, error) {
	if secrets == nil {
		return nil, errors.New("no secret can be read here; give the key in a file")
	}
	items, err := secrets(name)
	if err != nil {
		return nil, err
	}
	var key, previous *crypt.Key
	for item, text := range items {
		switch {
		case strings.EqualFold(item, "key"):
			key, err = crypt.NewKey([]byte(text))
		case strings.EqualFold(item, "previousKey") && text != "":
			previous, err = crypt.NewKey([]byte(text))
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", item, err)
		}
	}
	if key == nil {
		return nil, errors.New(`it has no item "key"`)
	}
	return key.Replacing(previous), nil
}
