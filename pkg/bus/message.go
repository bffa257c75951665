// Package bus connects to an EdgeX message bus: MQTT, Redis pub/sub, Redis Streams, NATS core or
// JetStream. It moves bytes and knows nothing of events. Topics are written the MQTT way on every
// bus: levels parted by "/", with the wildcards "+" and "#".
package bus

import (
	"io"
)

const (
	// MaxPayload is the largest payload delivered whole: core-data's 25 MiB, in base64, in an envelope.
	MaxPayload = 36 << 20
	// CutPayload is how much of a larger payload is kept.
	CutPayload = 64 << 10
)

// Message is one message from or for the broker. Publishing reads Topic and Payload only.
type Message struct {
	Topic string
	// Payload is the handler's to keep.
	Payload []byte
	// Size is the payload's size as sent. Past MaxPayload, only its start is here.
	Size int
	// ContentType is set when the envelope came as headers (NATS). Payload is then the bare content.
	ContentType string
	// Params are the query parameters of such an envelope.
	Params string
	// Receipt is zero when the broker will never send this message again, acknowledged or not.
	Receipt Receipt
	// Waiting says that the broker's window of unacknowledged messages is running out: commit and
	// acknowledge without waiting for more.
	Waiting bool
}

// A Receipt stands for a message that the broker sends again unless it is acknowledged.
// Receipts grow in the order of delivery, also from one connection to the next.
type Receipt uint64

// A Handler takes messages one at a time, in order. While it blocks, nothing more is read from the broker.
type Handler func(Message)

// readPayload reads size bytes, and keeps only the first of them if they are too many.
func readPayload(r io.Reader, size int) ([]byte, error) {
	kept := keptSize(size)
	payload := make([]byte, kept)
	_, err := io.ReadFull(r, payload)
	if err == nil && kept < size {
		_, err = io.CopyN(io.Discard, r, int64(size-kept))
	}
	return payload, err
}

func keptSize(size int) int {
	if size > MaxPayload {
		return CutPayload
	}
	return size
}
