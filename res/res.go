// Package res holds the files that are built into the binary.
package res

import _ "embed" // for go:embed

// Configuration is the default of every setting.
//
//go:embed configuration.yaml
var Configuration []byte
