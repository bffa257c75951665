package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// LastGoodFile lets the service start when the provider is away, or holds settings that do not work.
const LastGoodFile = "last-good-settings.json"

// A Cipher encrypts and decrypts a file's content.
type Cipher interface {
	Seal(plain []byte) ([]byte, error)
	Unseal(sealed []byte) ([]byte, error)
}

// lastGood is what the provider added to the settings in force. Its keys are paths with slashes.
type lastGood struct {
	Common map[string]string `json:"common"`
	Own    map[string]string `json:"own"`
	// Withheld names the settings that may hold a secret. Their values are not kept.
	Withheld []string `json:"withheld"`
}

// lastGoodPath does not depend on the provider, since it must be found without it. It is "" if no copy is kept.
func (l *Live[T]) lastGoodPath() string {
	if l.sources.LastGoodDir == "" {
		return ""
	}
	dir := l.mergedWith(nil, nil)[envName(l.sources.LastGoodDir)].text
	return filepath.Join(dir, LastGoodFile)
}

// readLastGood returns nil if there is no copy that can be used.
func (l *Live[T]) readLastGood() *lastGood {
	content, err := os.ReadFile(l.lastGoodPath())
	if err == nil && l.sources.LastGoodCipher != nil {
		content, err = l.sources.LastGoodCipher.Unseal(content)
	}
	var good lastGood
	if err == nil {
		err = json.Unmarshal(content, &good)
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			l.sources.Log.Warnf("Cannot read the last good settings in %s: %v", l.lastGoodPath(), err)
		}
		return nil
	}
	l.saved = content
	return &good
}

// encodeInForce gives the content of the file for the settings in force.
func (l *Live[T]) encodeInForce() []byte {
	good := lastGood{Common: map[string]string{}, Own: map[string]string{}}
	local := l.mergedWith(nil, nil)
	for _, v := range l.applied.sorted() {
		name, key := envName(v.path...), strings.Join(v.path, "/")
		same, isLocal := local[name]
		_, isOwn := l.private[name]
		switch {
		case !l.isSetting(v), isLocal && same.text == v.text:
		case v.maySecret():
			good.Withheld = append(good.Withheld, key)
		case isOwn:
			good.Own[key] = v.text
		default:
			good.Common[key] = v.text
		}
	}
	content, _ := json.MarshalIndent(good, "", "  ") // text always encodes
	return content
}

// saveLastGood writes the copy if the settings in force have changed since it was written.
func (l *Live[T]) saveLastGood() {
	l.lock.Lock()
	defer l.lock.Unlock()
	if !l.unsaved || l.sources.LastGoodDir == "" {
		return
	}
	var err error
	content := l.encodeInForce()
	if !bytes.Equal(content, l.saved) {
		err = l.writeLastGood(content)
	}
	l.saving.note(err)
	if err == nil {
		l.saved, l.unsaved = content, false
	}
}

func (l *Live[T]) writeLastGood(content []byte) (err error) {
	if l.sources.LastGoodCipher != nil {
		content, err = l.sources.LastGoodCipher.Seal(content)
		if err != nil {
			return err
		}
	}
	return replaceFile(l.lastGoodPath(), content)
}

// replaceFile leaves the old content or the new after a power cut.
func replaceFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".partial", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// CanFallBack reports whether a start that has failed might work on the last good settings.
// To try that, start again with Sources.FailedStart.
func (l *Live[T]) CanFallBack() bool {
	l.lock.Lock()
	defer l.lock.Unlock()
	return l.saved != nil && l.unsaved && !bytes.Equal(l.encodeInForce(), l.saved)
}

// fallBack puts the last good settings in force, with those of their secrets that are in offered.
// It returns the names of the secrets that it had to do without.
func (l *Live[T]) fallBack(good *lastGood, offered layer) (missing []string, err error) {
	own := keysLayer(good.Own, LastGoodFile)
	var unusable []string
	for _, key := range good.Withheld {
		path := strings.Split(key, "/")
		if _, given := l.environment[envName(path...)]; given {
			continue
		}
		if v, found := offered[envName(path...)]; found {
			own.add(v)
			continue
		}
		missing = append(missing, strings.Join(path, "."))
		unusable = append(unusable, envName(dependents(reflect.TypeFor[T](), path)...))
	}
	settings := l.mergedWith(keysLayer(good.Common, LastGoodFile), own)
	maps.DeleteFunc(settings, func(_ string, v value) bool {
		return slices.Contains(unusable, envName(dependents(reflect.TypeFor[T](), v.path)...))
	})
	if err := l.startWith(settings); err != nil {
		return nil, fmt.Errorf("the last good settings do not work either: %w", err)
	}
	return missing, nil
}

// dependents returns the path of what cannot do without a setting. That is the named entry that it
// is part of, such as a forwarder, if the entry is validated as a whole. Otherwise it is the setting alone.
func dependents(t reflect.Type, path []string) []string {
	if checkPath(t, path) != nil {
		return path
	}
	for i, name := range path {
		if t.Kind() == reflect.Struct {
			f, _ := field(t, name)
			t = f.Type
			continue
		}
		t = t.Elem()
		if t.Implements(reflect.TypeFor[validator]()) {
			return path[:i+1]
		}
	}
	return path
}
