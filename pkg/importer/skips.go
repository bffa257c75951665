package importer

import (
	"errors"
	"fmt"
	"strings"
)

// lineError is a fault that spoils one row, and no other.
type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }

func (e lineError) Unwrap() error { return e.error }

// mostSkipsNamed bounds the notes about lines that are left out.
const mostSkipsNamed = 10

// skips decides about bad rows, and tells of them.
type skips struct {
	options *Options
	count   int
	quiet   bool
}

// pass returns nil if the import goes on after err.
func (s *skips) pass(err error) error {
	if _, ok := errors.AsType[lineError](err); !ok {
		return err
	} else if !s.options.SkipBad {
		q := ask("%v", err)
		if inner, ok := errors.AsType[*QuestionError](err); ok {
			q = &QuestionError{strings.TrimSuffix(err.Error(), inner.Error()) + inner.Cause, inner.Choices}
		}
		return q.offer("to leave such lines out", "skip-bad", "")
	}
	s.tell(err)
	return nil
}

func (s *skips) tell(cause error) {
	s.count++
	if s.count <= mostSkipsNamed && !s.quiet {
		s.options.note("Left out %v", cause)
	}
}

func (s *skips) sumUp() {
	if s.count > mostSkipsNamed && !s.quiet {
		s.options.note("Left out %d lines in all", s.count)
	}
}
