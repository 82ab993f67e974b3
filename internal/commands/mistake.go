package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// maxCorrections bounds the mistakes that are corrected in one line.
const maxCorrections = 5

// Mistake is a command that cannot be carried out as it was typed.
type Mistake struct { //nolint:errname // The name says so already.
	Cause error
	// Corrected is the line that was probably meant, or "".
	Corrected string
}

func (m *Mistake) Error() string { return m.Cause.Error() }
func (m *Mistake) Unwrap() error { return m.Cause }

// Checked returns the mistake with a corrected line that parses and that accept
// takes, or else with none. It corrects further mistakes as they come to light.
func (m *Mistake) Checked(accept func(*Command) error) *Mistake {
	line := m.Corrected
	for range maxCorrections {
		command, err := parse(line)
		if command == nil && err == nil {
			break
		}
		if err == nil {
			err = accept(command)
		}
		if err == nil {
			return &Mistake{Cause: m.Cause, Corrected: line}
		}
		line = Explain(line, err).Corrected
	}
	return &Mistake{Cause: m.Cause}
}

// Explain turns what is wrong with a line into a Mistake, with the corrected
// line where the cause is a misspelt word. That line is a guess until it is Checked.
func Explain(line string, cause error) *Mistake {
	if mistake, ok := errors.AsType[*Mistake](cause); ok {
		return mistake
	}
	mistake := &Mistake{Cause: cause}
	unknown, ok := errors.AsType[*words.UnknownError](cause)
	if !ok {
		return mistake
	}
	nearest, fields := words.Nearest(unknown.Name, unknown.Valid), strings.Fields(line)
	for i, field := range fields {
		parts := strings.FieldsFunc(field, func(r rune) bool { return strings.ContainsRune("=,\"'`", r) })
		if at := slices.IndexFunc(parts, func(part string) bool { return strings.EqualFold(part, unknown.Name) }); at >= 0 && nearest != "" {
			start := strings.LastIndex(field, parts[at])
			fields[i] = field[:start] + nearest + field[start+len(parts[at]):]
			mistake.Corrected = strings.Join(fields, " ")
			break
		}
	}
	return mistake
}

// KeyAfterFlag is the Mistake of a key that was taken for a flag's value.
func KeyAfterFlag(line, key string) *Mistake {
	mistake := &Mistake{Cause: fmt.Errorf("%s was read as a flag's value; keys go before the flags", key)}
	fields := strings.Fields(line)
	if flag, at := slices.IndexFunc(fields, isFlag), slices.Index(fields, key); flag >= 0 && at > flag {
		mistake.Corrected = strings.Join(slices.Insert(slices.Delete(fields, at, at+1), flag, key), " ")
	}
	return mistake
}
