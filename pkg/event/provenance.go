package event

// Provenance says how an event has come to the write path. It travels beside
// the event, and is not stored. The zero value is live data from the message bus.
type Provenance struct {
	// History says that the event is not live, such as an import.
	History bool `json:"history,omitempty"`
	// Missed says that it is History because a catch-up has fetched it.
	Missed bool `json:"missed,omitempty"`
	// OffBus says that it did not come over the message bus.
	OffBus bool `json:"offBus,omitempty"`
	// Held says that this store has held it before, so rollups may count its readings already.
	Held bool `json:"held,omitempty"`
}
