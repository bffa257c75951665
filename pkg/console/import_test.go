package console_test

import (
	"testing"

	"github.com/edgehistorian/app-historian/pkg/e2e"
)

func TestImportPage(t *testing.T) {
	browser(t)("import.js", e2e.Start(t).URL+"/")
}
