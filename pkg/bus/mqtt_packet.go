package bus

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/eclipse/paho.golang/packets"
)

// PUBLISH and PUBACK are read and written here. paho's own reader allocates whatever size a packet
// claims, copies each payload twice, and costs several times our budget for a whole event.

const (
	maxPacket = 1<<28 - 1
	// maxControlPacket bounds every packet but PUBLISH.
	maxControlPacket = 1 << 20
)

var errMalformedPacket = errors.New("the broker sent a malformed MQTT packet")

// readHeader returns a packet's first byte, and the size of the rest.
func readHeader(r *bufio.Reader) (first byte, size int, err error) {
	if first, err = r.ReadByte(); err != nil {
		return 0, 0, err
	}
	size, _, err = readLength(r)
	return first, size, err
}

// readLength reads a variable byte integer, and says how many bytes it took.
func readLength(r *bufio.Reader) (length, width int, err error) {
	for width < 4 {
		b, err := r.ReadByte()
		if err != nil {
			return 0, 0, err
		}
		length |= int(b&0x7f) << (7 * width)
		if width++; b < 0x80 {
			return length, width, nil
		}
	}
	return 0, 0, errMalformedPacket
}

func readControl(r *bufio.Reader, size int) ([]byte, error) {
	if size > maxControlPacket {
		return nil, errMalformedPacket
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return body, err
}

// readPublish reads the rest of a PUBLISH. The id is zero at QoS 0. r must buffer a whole topic.
func readPublish(r *bufio.Reader, first byte, size int, v5 bool) (m Message, id uint16, err error) {
	qos := int(first >> 1 & 3)
	if qos > 1 || size < 2 {
		return m, 0, errMalformedPacket
	}
	head, err := r.Peek(2)
	if err != nil {
		return m, 0, err
	}
	topicEnd := 2 + int(binary.BigEndian.Uint16(head))
	used := topicEnd + 2*qos
	if used > size {
		return m, 0, errMalformedPacket
	}
	if head, err = r.Peek(used); err != nil {
		return m, 0, err
	}
	m.Topic = string(head[2:topicEnd])
	if qos == 1 {
		id = binary.BigEndian.Uint16(head[topicEnd:])
	}
	_, _ = r.Discard(used) // peeked above
	if v5 {
		properties, width, err := readLength(r)
		if err != nil {
			return m, 0, err
		}
		if used += width + properties; used > size {
			return m, 0, errMalformedPacket
		}
		if _, err := r.Discard(properties); err != nil {
			return m, 0, err
		}
	}
	m.Size = size - used
	m.Payload, err = readPayload(r, m.Size)
	return m, id, err
}

// appendPublishHeader appends all of a PUBLISH but its payload. An id of zero means QoS 0.
func appendPublishHeader(dst []byte, m *Message, id uint16, retain, v5 bool) []byte {
	first, size := packets.PUBLISH<<4, 2+len(m.Topic)+len(m.Payload)
	if id != 0 {
		first, size = first|2, size+2
	}
	if retain {
		first |= 1
	}
	if v5 {
		size++
	}
	dst = binary.AppendUvarint(append(dst, first), uint64(size))
	dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(m.Topic))), m.Topic...)
	if id != 0 {
		dst = binary.BigEndian.AppendUint16(dst, id)
	}
	if v5 {
		dst = append(dst, 0)
	}
	return dst
}

func appendPuback(dst []byte, id uint16) []byte {
	return binary.BigEndian.AppendUint16(append(dst, packets.PUBACK<<4, 2), id)
}
