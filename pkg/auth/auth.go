// Package auth decides who may make a request: by EdgeX's JWT, by our own
// signed tokens, or by being on loopback. It also keeps other sites' pages out.
package auth

import (
	"fmt"
	"slices"
	"strings"
)

// Role is what a caller may do. Each role includes those before it.
type Role string

// The roles.
const (
	Open     Role = "open"     // anyone, without credentials
	Viewer   Role = "viewer"   // reads
	Operator Role = "operator" // adds data and acts on the plant
	Admin    Role = "admin"    // deletes data and changes how the service works
)

var tokenRoles = []Role{Viewer, Operator, Admin}

// Validate refuses a role that no token can have.
func (r Role) Validate() error {
	if !slices.Contains(tokenRoles, r) {
		return fmt.Errorf("the role is %q; it must be viewer, operator or admin", r)
	}
	return nil
}

// includes holds a role that it does not know to be Admin's.
func (r Role) includes(needed Role) bool {
	rank := slices.Index(tokenRoles, needed)
	return r == Admin || rank >= 0 && slices.Index(tokenRoles, r) >= rank
}

// The values of Settings.Mode.
const (
	ModeAuto  = "auto"  // EdgeX's JWT in secure mode; else open, on loopback only
	ModeToken = "token" // our own tokens
	ModeNone  = "none"  // open
)

// Settings say how callers prove who they are.
type Settings struct {
	Mode string
	// KeyFile holds the key that signs tokens. Empty means token.key in the data folder.
	KeyFile string
	// AllowedHosts are further names by which an open service may be called.
	AllowedHosts []string
}

// Validate names the first setting that is wrong.
func (s Settings) Validate() error {
	if !slices.Contains([]string{ModeAuto, ModeToken, ModeNone}, strings.ToLower(s.Mode)) {
		return fmt.Errorf("Mode is %q; it must be auto, token or none", s.Mode)
	}
	for _, host := range s.AllowedHosts {
		if strings.ContainsAny(host, "/* ") {
			return fmt.Errorf("AllowedHosts has %q; it takes plain host names, parted by commas", host)
		}
	}
	return nil
}
