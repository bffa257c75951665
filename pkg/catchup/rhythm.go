package catchup

import "time"

const (
	// The rhythm is judged by the present period and the one before. A period has at least this length and
	// this many messages.
	periodLength   = int64(time.Hour)
	periodMessages = 32
	// leastMessages, over at least leastListening, make a rhythm.
	leastMessages  = 8
	leastListening = int64(2 * time.Second)

	// toleratedWithoutRhythm is the silence that is put down to a quiet plant while no more is known of it.
	toleratedWithoutRhythm = int64(time.Minute)
	leastTolerated         = int64(time.Second)
	leastToleratedIfShared = int64(250 * time.Millisecond)
)

// rhythm knows how long the bus is silent while all is well. core-data cannot be asked when it
// was listening, so a longer silence among its events is the sign that it was not.
type rhythm struct {
	Present period `json:"present"`
	Before  period `json:"before"`
}

type period struct {
	Listened       int64 `json:"listened"`
	Messages       int64 `json:"messages"`
	LongestSilence int64 `json:"longestSilence"`
	// Fleeting says that an event came which the broker would not have kept for us, as at QoS 0.
	Fleeting bool `json:"fleeting,omitempty"`
}

func (r *rhythm) isFleeting() bool { return r.Present.Fleeting || r.Before.Fleeting }

// add takes in a silence that a message, or the end of our listening, has ended.
func (r *rhythm) add(silence int64) {
	p := &r.Present
	p.Listened += silence
	p.Messages++
	p.LongestSilence = max(p.LongestSilence, silence)
	if p.Listened >= periodLength && p.Messages >= periodMessages {
		r.Before, r.Present = r.Present, period{}
	}
}

// tolerated is the longest silence of core-data's that does not count as a gap. Where core-data
// has probably shared our outage, its events must come at about the usual rate to show otherwise.
func (r *rhythm) tolerated(shared bool) int64 {
	longest := max(r.Present.LongestSilence, r.Before.LongestSilence)
	listened := r.Present.Listened + r.Before.Listened
	messages := r.Present.Messages + r.Before.Messages
	if shared {
		mean := listened / max(messages, 1)
		return max(2*mean, leastToleratedIfShared)
	}
	if messages < leastMessages || listened < max(leastListening, 5*longest) {
		return max(toleratedWithoutRhythm, longest)
	}
	return max(2*longest, leastTolerated)
}
