package importer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// eachLine visits the lines that are not empty. A lineError of visit spoils only that line.
func (f *file) eachLine(ctx context.Context, visit func(number int, line []byte) error) error {
	text, err := f.text()
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), wire.MaxSize)
	bad := f.skips()
	defer bad.sumUp()
	number := 0
	for lines.Scan() {
		number++
		err := f.tick(ctx)
		line := bytes.TrimSpace(lines.Bytes())
		if err == nil && len(line) > 0 {
			err = bad.pass(visit(number, line))
		}
		if err != nil {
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

// eachEvent reads JSON Lines.
func (f *file) eachEvent(ctx context.Context, visit visitor) error {
	devices := renamer{to: f.options.Device}
	return f.eachLine(ctx, func(number int, line []byte) error {
		e, err := wire.Decode(line)
		if err != nil {
			return lineError{number, err}
		} else if len(e.Readings) == 0 {
			return lineError{number, errors.New("it is not an event with readings")}
		}
		e.Device, err = devices.device(e.Device)
		if err != nil {
			return err
		}
		return visit(e, wire.CutExcerpt(e))
	})
}
