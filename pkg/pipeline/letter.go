package pipeline

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"github.com/edgehistorian/app-historian/pkg/rule"
	"github.com/edgehistorian/app-historian/pkg/store"
	"github.com/edgehistorian/app-historian/pkg/wire"
)

// Letter is a dead letter: a message that could not be stored, and why.
//
// In the store it is the time (Unix nanoseconds) and Size as big-endian 64-bit
// numbers; the topic, the reason and the content type, each after its length as
// a uvarint; the payload; and after Size bytes of that, any context.
type Letter struct {
	ID          uint64    `json:"id"`
	Time        time.Time `json:"time"`
	Topic       string    `json:"topic"`
	Reason      string    `json:"reason"`
	ContentType string    `json:"contentType,omitempty"`
	// Size is that of the payload as sent. Payload is shorter only past wire.MaxSize, or if it was too large for the disk.
	Size    int    `json:"size"`
	Payload []byte `json:"payload"`
	// Context is what the rules knew beside the payload when they refused it.
	Context []byte `json:"-"`
}

// DeadLetters is the log that holds the letters. ParseLetter reads its values.
func (p *Pipeline) DeadLetters() Log { return p.letters }

// keptOfTooLarge is how much a letter keeps of a message that the disk has no room for.
const keptOfTooLarge = 64 << 10

func newLetter(input Input, reason error) []byte {
	if input.Ready != nil {
		input.Payload, input.ContentType = wire.AppendEvent(nil, input.Ready, false), wire.ContentType
	}
	letter := Letter{
		Time: time.Now(), Topic: input.Topic, Reason: reason.Error(), ContentType: input.ContentType,
		Size: max(input.Size, len(input.Payload)), Payload: input.Payload,
	}
	if refusal, ok := errors.AsType[*rule.RefusalError](reason); ok {
		letter.Context = refusal.Context
	}
	if errors.Is(reason, store.ErrTooLarge) {
		letter.Payload = letter.Payload[:min(len(letter.Payload), keptOfTooLarge)]
	}
	return letter.Encode()
}

// Encode returns the letter as a value of the log.
func (l *Letter) Encode() []byte {
	value := binary.BigEndian.AppendUint64(nil, uint64(l.Time.UnixNano()))
	value = binary.BigEndian.AppendUint64(value, uint64(l.Size))
	for _, text := range []string{l.Topic, l.Reason, l.ContentType} {
		value = append(binary.AppendUvarint(value, uint64(len(text))), text...)
	}
	return append(append(value, l.Payload...), l.Context...)
}

var errDamagedLetter = errors.New("the dead letter is damaged")

// ParseLetter reads one value of the log. The result shares no memory with it.
func ParseLetter(id uint64, value []byte) (Letter, error) {
	const fixedSize = 16
	if len(value) < fixedSize {
		return Letter{}, errDamagedLetter
	}
	letter := Letter{
		ID:   id,
		Time: time.Unix(0, int64(binary.BigEndian.Uint64(value))).UTC(),
		Size: int(binary.BigEndian.Uint64(value[8:])),
	}
	value = value[fixedSize:]
	for _, text := range []*string{&letter.Topic, &letter.Reason, &letter.ContentType} {
		size, n := binary.Uvarint(value)
		if n <= 0 || size > uint64(len(value)-n) {
			return Letter{}, errDamagedLetter
		}
		*text, value = string(value[n:n+int(size)]), value[n+int(size):]
	}
	letter.Payload = bytes.Clone(value)
	if 0 <= letter.Size && letter.Size < len(value) {
		letter.Payload, letter.Context = letter.Payload[:letter.Size], letter.Payload[letter.Size:]
	}
	return letter, nil
}
