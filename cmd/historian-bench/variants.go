package main

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
)

// variant is a build of the service, with what it adds to its environment.
type variant struct {
	name, binary string
	env          []string
}

// variants lists the service as it is, and those that -encrypted and -other-binary ask for.
func (b *bench) variants() ([]variant, error) {
	all := []variant{{name: "app-historian", binary: b.binary}}
	if b.encrypted {
		dir, err := b.folder()
		if err != nil {
			return nil, err
		}
		keyFile := filepath.Join(dir, "store.key")
		if err := os.WriteFile(keyFile, []byte(rand.Text()+rand.Text()), 0o600); err != nil {
			return nil, err
		}
		all = append(all, variant{"encrypted", b.binary, []string{"HISTORIAN_STORE_KEYFILE=" + keyFile}})
	}
	if b.otherBinary != "" {
		all = append(all, variant{name: filepath.Base(b.otherBinary), binary: b.otherBinary})
	}
	return all, nil
}

// measureVariants runs each in turn on an empty store, and gives it a column.
func (b *bench) measureVariants(measure func(*historian) ([]figure, error)) ([]column, error) {
	variants, err := b.variants()
	if err != nil {
		return nil, err
	}
	var columns []column
	for _, v := range variants {
		h, err := b.startVariant(v)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		figures, err := measure(h)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		h.server.Stop()
		columns = append(columns, column{v.name, figures})
	}
	return columns, nil
}

func (b *bench) startVariant(v variant) (*historian, error) {
	defer func(usual string) { b.binary = usual }(b.binary)
	defer b.withEnv(v.env...)()
	b.binary = v.binary
	return b.startHistorian("")
}
