package alert

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/edgehistorian/app-historian/pkg/alert/channel"
)

// The states of an alert.
const (
	Firing   = "firing"
	Resolved = "resolved"
	// Test is the state of a notice that only tries a channel.
	Test = "test"
)

// Alert is one spell of trouble, from firing to resolving.
type Alert struct {
	ID          uint64 `json:"id"`
	Rule        string `json:"rule"`
	State       string `json:"state"`
	Severity    string `json:"severity"`
	Description string `json:"description,omitempty"`
	Device      string `json:"deviceName,omitempty"`
	Resource    string `json:"resourceName,omitempty"`
	// Subject is what a built-in alert is about, such as a forwarder's name.
	Subject string `json:"subject,omitempty"`
	// Message says why it fired.
	Message string `json:"message"`
	// Sample is the reading that it fired on.
	Sample

	FiredAt        time.Time `json:"firedAt"`
	ResolvedAt     time.Time `json:"resolvedAt,omitzero"`
	Resolution     string    `json:"resolution,omitempty"`
	AcknowledgedAt time.Time `json:"acknowledgedAt,omitzero"`
	Comment        string    `json:"comment,omitempty"`
}

// Sample is a reading as alerts show it. Where none is involved, Value is empty and Origin is the time of the change.
type Sample struct {
	Value  string `json:"value"`
	Units  string `json:"units,omitempty"`
	Origin int64  `json:"origin"`
}

// Notice tells of an alert. Its Message and Sample are those of this moment, not of the firing.
type Notice struct {
	// NoticeID is the same on every try, so that a receiver can tell a repeat.
	NoticeID string `json:"noticeId"`
	Alert
	Reminder bool `json:"reminder,omitempty"`
	// Host tells one gateway from another.
	Host string `json:"host"`
}

func (n *Notice) size() int64 {
	const fixed = 320 // the names, numbers and times
	return int64(fixed + len(n.Rule) + len(n.Description) + len(n.Device) + len(n.Resource) + len(n.Subject) +
		len(n.Message) + len(n.Value) + len(n.Units) + len(n.Comment) + len(n.Host))
}

func (n *Notice) render() channel.Message {
	heading := strings.ToUpper(n.State)
	if n.Reminder {
		heading = "STILL " + heading
	}
	subject := fmt.Sprintf("[%s] %s", heading, n.Rule)
	if about := strings.TrimSpace(n.Device + " " + n.Resource + n.Subject); about != "" {
		subject += ": " + about
	}
	// A mail reader would decode what looks like an encoded word.
	subject = strings.ReplaceAll(oneLine(shorten(subject)), "=?", "= ?")

	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\n", oneLine(n.Message))
	for _, line := range [][2]string{
		{"Rule", n.Rule}, {"State", n.State}, {"Severity", n.Severity}, {"Description", n.Description},
		{"Device", n.Device}, {"Resource", n.Resource}, {"About", n.Subject}, {"Value", strings.TrimSpace(n.Value + " " + n.Units)},
		{"Time", time.Unix(0, n.Origin).UTC().Format(time.RFC3339)}, {"Fired", n.FiredAt.Format(time.RFC3339)},
		{"Host", n.Host}, {"Alert", strconv.FormatUint(n.ID, 10)},
	} {
		if line[1] != "" {
			fmt.Fprintf(&text, "%s: %s\n", line[0], oneLine(line[1]))
		}
	}
	document, _ := json.Marshal(n) // it holds nothing that can fail
	return channel.Message{ID: n.NoticeID, Severity: n.Severity, Subject: subject, Text: text.String(), JSON: document}
}

// oneLine keeps a name from posing as a line of its own.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}

// shorten returns a copy of text, or of its start.
func shorten(text string) string {
	const most = 256
	if len(text) <= most {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
