// Package words holds the small pieces of English that messages share.
package words

import (
	"fmt"
	"strings"
)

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
