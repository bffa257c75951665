package alert

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/edgehistorian/app-historian/pkg/config"
	"github.com/edgehistorian/app-historian/pkg/event"
	"github.com/edgehistorian/app-historian/pkg/rule/expression"
)

// The severities, which are support-notifications' own.
const (
	minor    = "minor"
	normal   = "normal"
	critical = "critical"
)

const (
	maxNameBytes = 128
	maxTextBytes = 1024
	maxChannels  = 32
	// usualClearShare of a limit is where a rate or a deviation clears, unless the rule says.
	usualClearShare = 0.8
)

// Rule is an alert rule as users write it. It has one condition: When, Rate, Deviation or Silent.
type Rule struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Enabled     *bool  `json:"enabled"`
	Severity    string `json:"severity"`

	Device   event.Pattern `json:"device,omitempty"`
	Profile  event.Pattern `json:"profile,omitempty"`
	Resource event.Pattern `json:"resource,omitempty"`

	When      string     `json:"when,omitempty"`
	Clear     string     `json:"clear,omitempty"`
	Rate      *Rate      `json:"rate,omitempty"`
	Deviation *Deviation `json:"deviation,omitempty"`
	Silent    string     `json:"silent,omitempty"`

	For      string `json:"for,omitempty"`
	ClearFor string `json:"clearFor,omitempty"`
	Remind   string `json:"remind,omitempty"`
	// Channels is nil for all of them. The bus is always told.
	Channels []string `json:"channels,omitzero"`
}

// Band bounds how far a value may move.
type Band struct {
	Limit float64  `json:"limit"`
	Clear *float64 `json:"clear,omitempty"`
	// Direction is up, down, or both.
	Direction string `json:"direction,omitempty"`
}

// Rate fires when a value changes by more than the limit within Per.
type Rate struct {
	Band
	Per string `json:"per"`
}

// Deviation fires when a value is further than the limit from its mean over about Window.
type Deviation struct {
	Band
	Window string `json:"window"`
	// Unit is that of the limit: value (the default), percent of the mean, or sigma.
	Unit string `json:"unit,omitempty"`
}

// plan is a Rule made ready to run. It never changes.
type plan struct {
	Rule
	active bool

	when, clear            *expression.Expression
	usesPast, usesReadings bool
	band                   *Band
	// window is a rate's Per or a deviation's Window.
	window, silent          time.Duration
	delay, clearDelay, nags time.Duration
}

func compile(spec Rule) (*plan, error) {
	if spec.Enabled == nil {
		spec.Enabled = new(true)
	}
	spec.Severity = cmp.Or(strings.ToLower(spec.Severity), normal)
	p := &plan{Rule: spec, active: *spec.Enabled}
	if err := cmp.Or(spec.checkTexts(), p.readDurations(), p.readCondition()); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return p, nil
}

func (r *Rule) trimPatterns() error {
	if field, err := event.TrimPatterns(&r.Device, &r.Profile, &r.Resource); err != nil {
		return fmt.Errorf("%w: %s %w", ErrInvalid, field, err)
	}
	return nil
}

func (r *Rule) checkTexts() error {
	switch {
	case r.Name == "" || len(r.Name) > maxNameBytes || r.Name != strings.TrimSpace(oneLine(r.Name)):
		return fmt.Errorf("name must be one line of 1 to %d bytes, with no space around it", maxNameBytes)
	case max(len(r.Description), len(r.Device), len(r.Profile), len(r.Resource)) > maxTextBytes:
		return fmt.Errorf("description, device, profile and resource may each have %d bytes", maxTextBytes)
	case len(r.Channels) > maxChannels:
		return fmt.Errorf("channels may have %d names", maxChannels)
	}
	return oneOf("severity", r.Severity, minor, normal, critical)
}

func oneOf(field, value string, options ...string) error {
	if value != "" && !slices.Contains(options, value) {
		return fmt.Errorf("%s is %.40q; it must be one of %s", field, value, strings.Join(options, ", "))
	}
	return nil
}

func (p *plan) readDurations() error {
	var first error
	read := func(field, text string, least time.Duration) time.Duration {
		d, err := config.ParseDuration(text)
		if err == nil && d < least {
			err = fmt.Errorf("it must be at least %s", least)
		}
		if err != nil && first == nil {
			first = fmt.Errorf("%s: %w", field, err)
		}
		return d
	}
	p.delay, p.clearDelay = read("for", cmp.Or(p.For, "0"), 0), read("clearFor", cmp.Or(p.ClearFor, "0"), 0)
	if p.nags = read("remind", cmp.Or(p.Remind, "0"), 0); p.nags > 0 {
		read("remind", p.Remind, leastReminder)
	}
	if p.Silent != "" {
		p.silent = read("silent", p.Silent, tickInterval)
	}
	if p.Rate != nil {
		p.window = read("rate.per", p.Rate.Per, time.Millisecond)
	}
	if p.Deviation != nil {
		p.window = read("deviation.window", p.Deviation.Window, time.Millisecond)
	}
	return first
}

func (p *plan) readCondition() (err error) {
	given := slices.DeleteFunc([]bool{p.When != "", p.Rate != nil, p.Deviation != nil, p.Silent != ""}, func(set bool) bool { return !set })
	switch {
	case len(given) != 1:
		return errors.New("it needs exactly one of when, rate, deviation and silent")
	case p.Clear != "" && p.When == "":
		return errors.New("clear goes only with when; rate and deviation have a clear of their own")
	case p.Silent != "" && p.delay+p.clearDelay > 0:
		return errors.New("for and clearFor do not go with silent, which is a duration itself")
	case p.Rate != nil:
		p.band = &p.Rate.Band
		return p.band.check("rate")
	case p.Deviation != nil:
		p.band = &p.Deviation.Band
		return cmp.Or(p.band.check("deviation"), oneOf("deviation.unit", p.Deviation.Unit, "value", "percent", "sigma"))
	case p.When != "":
		if p.when, err = compileCondition("when", p.When); err == nil && p.Clear != "" {
			p.clear, err = compileCondition("clear", p.Clear)
		}
		p.usesPast, p.usesReadings = p.uses(expression.Past), p.uses(expression.Readings)
	}
	return err
}

func (b *Band) check(field string) error {
	switch {
	case b.Limit <= 0:
		return fmt.Errorf("%s.limit must be above 0; for a fall, set direction to down", field)
	case b.Clear != nil && (*b.Clear < 0 || *b.Clear > b.Limit):
		return fmt.Errorf("%s.clear must be from 0 to the limit", field)
	}
	return oneOf(field+".direction", b.Direction, "both", "up", "down")
}

func (b *Band) judge(move float64) verdict {
	switch b.Direction {
	case "up":
	case "down":
		move = -move
	default:
		move = math.Abs(move)
	}
	clearLevel := usualClearShare * b.Limit
	if b.Clear != nil {
		clearLevel = *b.Clear
	}
	switch {
	case move > b.Limit:
		return bad
	case move <= clearLevel:
		return good
	}
	return between
}

// watchesAlike reports whether an alert of one plan still makes sense under the other.
func (p *plan) watchesAlike(o *plan) bool {
	return p.active && o.active && p.Device == o.Device && p.Profile == o.Profile && p.Resource == o.Resource &&
		(p.when == nil) == (o.when == nil) && (p.Rate == nil) == (o.Rate == nil) && (p.Deviation == nil) == (o.Deviation == nil)
}
