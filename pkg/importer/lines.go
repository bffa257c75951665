package importer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

type visitor = func(e *event.Event, excerpt bool) error

// checkLines reads JSON Lines through, and returns the way to read them again.
func (f *file) checkLines(ctx context.Context) (func(context.Context, visitor) error, error) {
	each := func(ctx context.Context, visit visitor) error { return f.eachLine(ctx, false, visit) }
	return each, f.eachLine(ctx, true, func(*event.Event, bool) error { return nil })
}

func (f *file) eachLine(ctx context.Context, checking bool, visit visitor) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), wire.MaxSize)
	bad, devices, number := skips{options: f.options, quiet: !checking}, renamer{to: f.options.Device}, 0
	defer bad.sumUp()
	for lines.Scan() {
		number++
		if err := f.tick(ctx, number, checking); err != nil {
			return err
		}
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if devices.to != "" && devices.from == "" {
			line = bytes.Clone(line) // its device is kept
		}
		e, err := wire.Decode(line)
		if err != nil {
			err = lineError{number, err}
		} else if len(e.Readings) == 0 {
			err = lineError{number, errors.New("it is not an event with readings")}
		} else if e.Device, err = devices.device(e.Device); err == nil {
			err = visit(e, wire.CutExcerpt(e))
		}
		if err := bad.pass(err); err != nil {
			return err
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number+1, wire.ErrTooLarge)
	} else if err != nil {
		return bad.pass(lineError{number + 1, fmt.Errorf("the file is damaged from here on: %w", err)})
	}
	return nil
}
