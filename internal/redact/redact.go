// Package redact makes errors fit for a log, though they may quote a message.
package redact

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Secrets are the texts that the errors of one call may quote.
type Secrets struct {
	texts []string
	done  map[string]string // thousands of a batch's messages may share one error
}

// New keeps texts, and reorders them.
func New(texts []string) *Secrets {
	// Longest first: with "order 1" gone, the rest of "order 1 for Ann" would stay.
	slices.SortFunc(texts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return &Secrets{texts: texts, done: map[string]string{}}
}

// Text returns text without the secrets.
func (s *Secrets) Text(text string) string {
	redacted, ok := s.done[text]
	if !ok {
		redacted = text
		for _, secret := range s.texts {
			redacted = without(redacted, secret)
		}
		s.done[text] = redacted
	}
	return redacted
}

// minSecret is the shortest secret: a shorter one could match any text's own words.
const minSecret = 6

// without takes a secret out of text, where it stands as it is or quoted by %q.
func without(text, secret string) string {
	if len(secret) < minSecret || len(secret) > len(text) {
		return text
	}
	text = strings.ReplaceAll(text, secret, "[redacted]")
	if strings.Contains(text, `\`) { // else nothing in it is escaped
		quoted := strconv.Quote(secret)
		text = strings.ReplaceAll(text, quoted[1:len(quoted)-1], "[redacted]")
	}
	return text
}

// Err returns err, reworded if it quotes a secret.
func (s *Secrets) Err(err error) error {
	if err == nil {
		return nil
	}
	text := fmt.Sprint(err) // unlike Error, it survives a nil pointer
	if redacted := s.Text(text); redacted != text {
		return Reword(err, redacted)
	}
	return err
}

// Reword returns an error that wraps cause, but has this text in place of its own.
func Reword(cause error, text string) error { return rewordedError{text, cause} }

type rewordedError struct {
	text  string
	cause error
}

func (e rewordedError) Error() string { return e.text }

func (e rewordedError) Unwrap() error { return e.cause }
