package importer

import (
	"fmt"
	"strings"
)

// A QuestionError stops an import before anything is stored, because the file can be read in more than one way.
type QuestionError struct {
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

func ask(format string, args ...any) *QuestionError {
	return &QuestionError{Cause: fmt.Sprintf(format, args...)}
}

// offer adds a choice, and returns q.
func (q *QuestionError) offer(meaning, flag string, values ...string) *QuestionError {
	q.Choices = append(q.Choices, Choice{Flag: flag, Values: values, Meaning: meaning})
	return q
}

// offerOpen adds a choice whose value is only an example.
func (q *QuestionError) offerOpen(meaning, flag, example string) *QuestionError {
	q.Choices = append(q.Choices, Choice{Flag: flag, Values: []string{example}, Open: true, Meaning: meaning})
	return q
}

func (q *QuestionError) Error() string {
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

var plainWord = lazyPattern(`^[\w%+./:-]+$`)

// shellWord quotes a value so that it can be pasted into a command.
func shellWord(value string) string {
	if plainWord().MatchString(value) {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}
