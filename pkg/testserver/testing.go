package testserver

import (
	"os"
	"os/exec"
	"testing"
)

// Start launches a server that lasts until the test ends. A failed test shows the server's log.
func Start(t testing.TB, spec Spec) *Server {
	t.Helper()
	Need(t, spec.Program)
	s, err := Launch(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			log := s.Log()
			t.Logf("the end of %s's log:\n%s", spec.Program, log[max(0, len(log)-2000):])
		}
		s.Close()
	})
	return s
}

// Need returns a program's path. Without the program the test is skipped or, with CI=true, fails.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lack(t, program+", which is "+ErrNotInstalled.Error())
	}
	return path
}

// Lack skips a test for want of something or, with CI=true, fails it.
func Lack(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s needs %s", t.Name(), what)
	}
	t.Skip("needs " + what)
}
