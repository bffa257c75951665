package event

import "strings"

// Pattern matches names. A * stands for any text, and every other character
// for itself, since names hold slashes, brackets and question marks. The empty
// pattern matches every name.
type Pattern string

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
