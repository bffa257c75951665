package api

import (
	"net/http"
	"time"

	"github.com/edgehistorian/app-historian/pkg/wire"
)

// slowestPiece is how long a caller may take over one piece, while its query holds memory.
const slowestPiece = 30 * time.Second

// stream sends a JSON answer that is worked out as it goes. Until the first
// piece has left, a failure can still be answered with its own status.
type stream struct {
	*body
	w     http.ResponseWriter
	begun bool
}

// Flush sends what has gathered, if that is a piece, and returns the buffer to go on with.
func (s *stream) Flush(gathered []byte) ([]byte, error) {
	if len(gathered) < pieceBytes {
		return gathered, nil
	}
	return gathered[:0], s.write(gathered)
}

func (s *stream) write(piece []byte) error {
	if !s.begun {
		s.w.Header().Set("Content-Type", wire.ContentType)
		s.begun = true
	}
	return writePiece(s.w, piece)
}

// writePiece gives up on a caller that takes too long over it.
func writePiece(w http.ResponseWriter, piece []byte) error {
	deadline := http.NewResponseController(w).SetWriteDeadline
	_ = deadline(time.Now().Add(slowestPiece)) // only a test's writer has none
	_, err := w.Write(piece)
	_ = deadline(time.Time{})
	return err
}

// end sends the rest, or returns err for the Handler to return. If part of
// the answer has left by then, it cuts the connection, so that the caller
// cannot take that part for the whole.
func (s *stream) end(err error) error {
	defer s.release()
	switch {
	case err != nil && s.begun:
		panic(http.ErrAbortHandler)
	case err != nil:
		return err
	case s.begun:
		_ = s.write(s.json) // as in send
	default:
		send(s.w, http.StatusOK, s.json)
	}
	return nil
}
