package event

import (
	"errors"
	"strings"
)

// Pattern matches names. A * stands for any text, and every other character
// for itself, since names hold slashes, brackets and question marks. The empty
// pattern matches every name.
type Pattern string

// TrimPatterns takes the white space from around a rule's patterns, where it is a slip of the hand. It
// refuses a pattern of white space alone, which would then match everything, and returns the name of its field.
func TrimPatterns(device, profile, resource *Pattern) (field string, err error) {
	fields := [...]string{"device", "profile", "resource"}
	for i, p := range [...]*Pattern{device, profile, resource} {
		trimmed := Pattern(strings.TrimSpace(string(*p)))
		if trimmed == "" && *p != "" {
			return fields[i], errors.New("holds only white space; leave it out to match everything")
		}
		*p = trimmed
	}
	return "", nil
}

// Matches reports whether the whole name fits the pattern.
func (p Pattern) Matches(name string) bool {
	piece, rest, starred := strings.Cut(string(p), "*")
	if !starred {
		return p == "" || piece == name
	}
	name, ok := strings.CutPrefix(name, piece)
	for ok {
		if piece, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(name, piece)
		}
		_, name, ok = strings.Cut(name, piece)
	}
	return false
}
