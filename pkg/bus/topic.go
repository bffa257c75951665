package bus

import (
	"fmt"
	"strings"
)

// ValidateFilter refuses a topic filter that a broker would refuse.
func ValidateFilter(filter string) error {
	levels := strings.Split(filter, "/")
	for i, level := range levels {
		wildcard := level == "+" || level == "#" && i == len(levels)-1
		if filter == "" || !wildcard && strings.ContainsAny(level, "+#\x00") {
			return fmt.Errorf(`the topic %q is not valid: "+" stands for one whole level, and "#" for all the last ones`, filter)
		}
	}
	return nil
}

func matches(filter, topic string) bool {
	for {
		want, filterRest, moreFilter := strings.Cut(filter, "/")
		if want == "#" {
			return true
		}
		level, topicRest, moreTopic := strings.Cut(topic, "/")
		if want != "+" && want != level {
			return false
		}
		if !moreFilter || !moreTopic {
			return moreFilter == moreTopic || filterRest == "#"
		}
		filter, topic = filterRest, topicRest
	}
}

// Redis and NATS part levels with dots. EdgeX does not escape a dot within a name, so neither do we.
func dotted(topic string) string  { return strings.ReplaceAll(topic, "/", ".") }
func slashed(topic string) string { return strings.ReplaceAll(topic, ".", "/") }
