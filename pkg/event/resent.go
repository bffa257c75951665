package event

import "strings"

// ResentTag comes first among the tags of an event that a forwarder has sent to the same target before.
// A hub that has rolled the event up can then keep from counting it twice.
const ResentTag = `"historianResent":true,`

// TakeResentTag removes that tag, which is not stored, and reports whether it was there.
func (e *Event) TakeResentTag() bool {
	others, ok := strings.CutPrefix(e.Tags, "{"+ResentTag)
	if ok {
		e.Tags = "{" + others
	}
	return ok
}
