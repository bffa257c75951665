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
	// Gateway tells one gateway from another. Host may be the same on all of them, as in a container.
	Gateway string `json:"gateway,omitempty"`
	Host    string `json:"host"`
}

func (n *Notice) size() int64 {
	const fixed = 320 // the names, numbers and times
	return int64(fixed + len(n.Rule) + len(n.Description) + len(n.Device) + len(n.Resource) + len(n.Subject) +
		len(n.Message) + len(n.Value) + len(n.Units) + len(n.Comment) + len(n.Gateway) + len(n.Host))
}

func (n *Notice) render() channel.Message {
	headline, value := n.headline(), strings.TrimSpace(n.Value+" "+n.Units)
	details := lines([][2]string{
		{"Rule", n.Rule}, {"State", n.State}, {"Severity", n.Severity}, {"Description", n.Description},
		{"Device", n.Device}, {"Resource", n.Resource}, {"About", n.Subject}, {"Value", value},
		{"Time", time.Unix(0, n.Origin).UTC().Format(time.RFC3339)}, {"Fired", n.FiredAt.Format(time.RFC3339)},
		{"Gateway", n.Gateway}, {"Host", n.Host}, {"Alert", strconv.FormatUint(n.ID, 10)},
	})
	chat := headline + "\n" + oneLine(n.Message) + "\n"
	chat += lines([][2]string{{"Value", value}, {"Description", n.Description}})
	document, _ := json.Marshal(struct { // it holds nothing that can fail
		*Notice
		Text string `json:"text"`
	}{n, chatEscaper.Replace(strings.TrimSpace(chat))})
	return channel.Message{
		ID: n.NoticeID, Severity: n.Severity, JSON: document,
		// A mail reader would decode what looks like an encoded word.
		Subject: strings.ReplaceAll(headline, "=?", "= ?"),
		Text:    oneLine(n.Message) + "\n\n" + details,
	}
}

// chatEscaper keeps a name from becoming a mention or a link in a chat, which shows the text as markup.
var chatEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", "](", "] (")

func (n *Notice) headline() string {
	state := strings.ToUpper(n.State)
	if n.Reminder {
		state = "STILL " + state
	}
	headline := fmt.Sprintf("[%s] %s", state, n.Rule)
	about := strings.TrimSpace(n.Device + " " + n.Resource + n.Subject)
	if about != "" {
		headline += ": " + about
	}
	headline = shorten(headline)
	if n.Gateway != "" {
		headline += " at " + n.Gateway
	}
	return oneLine(headline)
}

// lines gives a line to each label that has a value.
func lines(labelled [][2]string) string {
	var text strings.Builder
	for _, line := range labelled {
		if line[1] != "" {
			fmt.Fprintf(&text, "%s: %s\n", line[0], oneLine(line[1]))
		}
	}
	return text.String()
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
