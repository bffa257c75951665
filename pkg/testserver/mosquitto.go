package testserver

import (
	"fmt"
	"os/user"
	"strings"
)

// MosquittoDurable are the lines with which Mosquitto keeps all that a subscriber misses, also
// across its own restart.
var MosquittoDurable = []string{"persistence true", "queue_qos0_messages true", "max_queued_messages 1000000"}

// Mosquitto has stock settings, apart from these extra lines of mosquitto.conf.
func Mosquitto(lines ...string) Spec {
	return Spec{Program: "mosquitto", Args: func(s *Server) ([]string, error) {
		// Started by root, Mosquitto would become a user who cannot read the folder.
		me, err := user.Current()
		if err != nil {
			return nil, err
		}
		path, err := s.WriteFile("mosquitto.conf", fmt.Sprintf("user %s\nlistener %d %s\nallow_anonymous true\n%s\n",
			me.Username, s.Port, Host, strings.Join(lines, "\n")))
		return []string{"-c", path}, err
	}}
}
