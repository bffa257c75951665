package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/edgexfoundry/go-mod-bootstrap/v3/bootstrap/file"
)

// fileLayer reads the file that the flags name, or else res/configuration.yaml if there is one.
func (s Sources) fileLayer() (layer, error) {
	f := s.Flags
	name := cmp.Or(f.File, "configuration.yaml")
	if !isURL(name) && !filepath.IsAbs(name) {
		name = filepath.Join(cmp.Or(f.Dir, "res"), f.Profile, name)
	}
	content, err := s.read(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && f.File+f.Dir+f.Profile == "":
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the settings file: %w", err)
	case bytes.Equal(content, s.Defaults):
		return nil, nil // a plain copy of the defaults must not mask the common configuration
	}
	return yamlLayer(content, redactURL(name))
}

// commonFileLayer reads the file of -cc.
func (s Sources) commonFileLayer() (layer, error) {
	if s.Flags.CommonConfig == "" {
		return nil, nil
	}
	name := redactURL(s.Flags.CommonConfig)
	content, err := s.read(s.Flags.CommonConfig)
	if err != nil {
		return nil, fmt.Errorf("read the common configuration: %w", err)
	}
	all, err := yamlLayer(content, name)
	if err != nil {
		return nil, err
	}
	common := commonLayer(all)
	if len(common) == 0 {
		return nil, fmt.Errorf("%s is not a common configuration: it has no all-services or app-services section", name)
	}
	return common, nil
}

// commonLayer picks what concerns an application service from a stack's common configuration.
func commonLayer(all layer) layer {
	return merge(all.section("all-services"), all.section("app-services"))
}

func (s Sources) read(name string) ([]byte, error) {
	if !isURL(name) {
		return os.ReadFile(name)
	}
	content, err := file.Load(name, s.Secrets, s.Log)
	if err != nil {
		// The error repeats the URL, whose query may hold a token.
		if _, query, _ := strings.Cut(name, "?"); query != "" {
			err = errors.New(strings.ReplaceAll(err.Error(), query, redacted))
		}
	}
	return content, err
}

func isURL(name string) bool {
	return strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://")
}
