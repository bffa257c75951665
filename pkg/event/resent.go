package event

import "strings"

// ResentTag comes first among the tags of an event that a forwarder has sent to the same target before.
// A hub that has rolled the event up can then keep from counting it twice.
const ResentTag = `"historianResent":true,`

// TakeResentTag turns that tag, which is not stored, into Held.
func (e *Event) TakeResentTag() {
	if others, ok := strings.CutPrefix(e.Tags, "{"+ResentTag); ok {
		e.Tags = "{" + others
		e.Held = true
	}
}
