package wire

import "github.com/fxamacker/cbor/v2"

// RequestID returns the requestId of an AddEventRequest, which its answer
// repeats. It returns "" if there is none or it is past MaxName.
func RequestID(message []byte) string {
	var request struct {
		ID string `cbor:"requestId"`
	}
	if text := asString(message); text != "" && isCBOR(text) {
		_ = cbor.Unmarshal(message, &request) // Decode reports what is wrong
	} else {
		s := scanner{text: text}
		for more := s.open('{', ""); more; more = s.more('}') {
			if isKey(s.key(), "requestId") {
				request.ID = s.str()
				break
			}
			s.skip(0)
		}
	}
	if len(request.ID) > MaxName {
		return ""
	}
	return request.ID
}
