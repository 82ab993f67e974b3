// Package words holds the small pieces of English that messages share.
package words

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Past this length a name is no typo, and comparing it would be slow.
const maxNameLength = 200

// Nearest returns the candidate that name is most likely a misspelling of, or
// "" when none is close.
func Nearest(name string, candidates []string) string {
	if len(name) > maxNameLength {
		return ""
	}
	best, limit := "", len(name)/2+1
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// IsTypo reports whether typed differs from meant by no more than a slip of the hand.
func IsTypo(typed, meant string) bool {
	if len(typed) > maxNameLength {
		return false
	}
	return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(meant)) <= 2
}

// Hint is the tail of a message about an unknown name: the nearest candidate,
// else the choices when they are few, else nothing.
func Hint(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(candidates) == 0 || len(candidates) > 16 {
		return ""
	}
	return "; choose from " + strings.Join(candidates, ", ")
}

// Count writes "1 job" or "2 jobs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List writes up to limit items and says how many it left out.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Join writes values of any printable type with a separator between them.
func Join[T any](values []T, separator string) string {
	return strings.Join(Strings(values), separator)
}

// Strings prints each value.
func Strings[T any](values []T) []string {
	printed := make([]string, len(values))
	for i, value := range values {
		printed[i] = fmt.Sprint(value)
	}
	return printed
}

// Clip shortens text to at most limit characters, marking the cut.
func Clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// UnknownError is a name that is none of those that would be valid.
type UnknownError struct {
	// What is the kind of name, such as "config key".
	What  string
	Name  string
	Valid []string
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("unknown %s %q%s", e.What, Clip(e.Name, maxNameLength), Hint(e.Name, e.Valid))
}
