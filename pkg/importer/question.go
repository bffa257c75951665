package importer

import (
	"fmt"
	"strings"
)

// A Question stops an import before anything is stored, because the file can be read in more than one way.
type Question struct {
	Cause   string   `json:"cause"`
	Choices []Choice `json:"choices"`
}

// A Choice is an answer: a flag, given once for each value.
type Choice struct {
	Flag   string   `json:"flag"`
	Values []string `json:"values"`
	// Open says that the value is only an example.
	Open bool `json:"open,omitempty"`
	// Meaning goes on from the flag, as in "if the day comes first".
	Meaning string `json:"meaning"`
}

func ask(format string, args ...any) *Question {
	return &Question{Cause: fmt.Sprintf(format, args...)}
}

func (q *Question) offer(meaning, flag string, values ...string) *Question {
	q.Choices = append(q.Choices, Choice{Flag: flag, Values: values, Meaning: meaning})
	return q
}

func (q *Question) offerOpen(meaning, flag, example string) *Question {
	q.Choices = append(q.Choices, Choice{Flag: flag, Values: []string{example}, Open: true, Meaning: meaning})
	return q
}

func (q *Question) Error() string {
	answers := make([]string, len(q.Choices))
	for i, choice := range q.Choices {
		for _, value := range choice.Values {
			answers[i] += "--" + choice.Flag + " "
			if value != "" { // a switch has none
				answers[i] += shellWord(value) + " "
			}
		}
		answers[i] = strings.TrimSpace(answers[i] + choice.Meaning)
	}
	return q.Cause + "; give " + strings.Join(answers, ", or ")
}

// shellWord quotes a value so that it can be pasted into a command.
func shellWord(value string) string {
	_, rest := leading(value, func(c byte) bool { return isDigit(c) || isLetter(c) || strings.IndexByte("%+-./:_", c) >= 0 })
	if value != "" && rest == "" {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
