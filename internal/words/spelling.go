package words

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

const (
	// Past this length a name is not a typo, and comparing it would be slow.
	maxNameLength = 200
	// maxTypos is how many wrong, missing, extra or swapped letters a name may have.
	maxTypos = 2
	// tooFar is the distance between two different names.
	tooFar = maxTypos + 1
	// minStem is how many letters it takes to recognise a word.
	minStem = 4
	// maxChoices is how many names a hint lists.
	maxChoices = 16
)

// Nearest returns the one candidate that name is a misspelling of, or "" when
// none is close or two are equally so. Names that differ in a whole word, a GPU,
// a precision or a version are not close, however few letters that takes.
func Nearest(name string, candidates []string) string {
	if len(name) > maxNameLength {
		return ""
	}
	typed := partsOf(name)
	known := map[string]bool{}
	for _, candidate := range candidates {
		for _, part := range partsOf(candidate) {
			known[part] = true
		}
	}
	best, least := "", tooFar
	for _, candidate := range candidates {
		distance := nameDistance(typed, partsOf(candidate), known)
		switch {
		case distance < least:
			best, least = candidate, distance
		case distance == least && candidate != best:
			best = ""
		}
	}
	return best
}

// partsOf splits a name such as dsr1-fp8-h200 into its words, in lower case.
func partsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("-_/:", r) || unicode.IsSpace(r) })
}

// nameDistance counts the typos between two names. known has the parts of all valid names.
func nameDistance(typed, meant []string, known map[string]bool) int {
	switch {
	case len(typed) == 0:
		return tooFar
	case strings.Join(typed, "") == strings.Join(meant, ""):
		return 0
	case len(typed) != len(meant):
		return tooFar
	}
	total := 0
	for i, part := range typed {
		switch {
		case part == meant[i]:
		case !hasDigit(meant[i]):
			total += wordDistance(part, meant[i])
		case known[part]:
			return tooFar
		default:
			total += versionedDistance(part, meant[i])
		}
	}
	if total > maxTypos && len(typed) == 1 && sharesStem(typed[0], meant[0]) {
		return maxTypos
	}
	return total
}

// wordDistance counts the typos in a word without digits. A short word has room for fewer.
func wordDistance(typed, meant string) int {
	if isSwap(typed, meant) {
		return 1
	}
	// A digit in a letter's place is a typo, but one more is a version, as in llama3.
	if hasDigit(typed) && len(typed) != len(meant) {
		return tooFar
	}
	allowed := 0
	switch {
	case len(meant) >= 2*minStem:
		allowed = 2
	case len(meant) >= minStem:
		allowed = 1
	case len(meant) == minStem-1 && len(typed) != len(meant):
		// Another letter makes another abbreviation, as in isl and osl.
		allowed = 1
	}
	if distance := levenshtein.ComputeDistance(typed, meant); distance <= allowed {
		return distance
	}
	return tooFar
}

// versionedDistance counts the typos in a word with digits, such as h200, fp8 or
// qwen3.5. Its number must be the same, and so must letters too few to be a word.
func versionedDistance(typed, meant string) int {
	if numberOf(typed) != numberOf(meant) {
		return tooFar
	}
	typedLetters, meantLetters := lettersOf(typed), lettersOf(meant)
	switch {
	case typedLetters == meantLetters, isSwap(typedLetters, meantLetters):
		return 1
	case len(meantLetters) < minStem, suffixOf(typed) != suffixOf(meant):
		return tooFar
	}
	return wordDistance(typedLetters, meantLetters)
}

var (
	notDigits  = regexp.MustCompile(`\D+`)
	notLetters = regexp.MustCompile(`[\d.]+`)
	zeros      = regexp.MustCompile(`0+`)
)

func hasDigit(word string) bool { return strings.ContainsFunc(word, unicode.IsDigit) }

// numberOf is a word's digits. Zeros in a row count as one, as they are easy to miscount.
func numberOf(word string) string {
	return zeros.ReplaceAllString(notDigits.ReplaceAllString(word, ""), "0")
}

func lettersOf(word string) string { return notLetters.ReplaceAllString(word, "") }

// suffixOf is what follows a word's last digit, which names a variant, as in qwen3v.
func suffixOf(word string) string { return word[strings.LastIndexAny(word, "0123456789")+1:] }

// isSwap reports whether two neighbouring letters have changed places.
func isSwap(typed, meant string) bool {
	at := commonPrefix(typed, meant)
	if len(typed) != len(meant) || at+2 > len(typed) {
		return false
	}
	swapped := []byte(typed)
	slices.Reverse(swapped[at : at+2])
	return string(swapped) == meant
}

// sharesStem reports whether two words differ only in their ending, as retry and retries do.
func sharesStem(typed, meant string) bool {
	return !hasDigit(typed+meant) && commonPrefix(typed, meant) >= max(minStem, min(len(typed), len(meant))-1)
}

func commonPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// IsTypo reports whether typed differs from meant by at most maxTypos edits, ignoring case.
func IsTypo(typed, meant string) bool {
	if len(typed) > maxNameLength {
		return false
	}
	return levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(meant)) <= maxTypos
}

// Hint is the tail of a message about an unknown name: the nearest candidate,
// else the choices when they are few, else nothing.
func Hint(name string, candidates []string) string {
	if nearest := Nearest(name, candidates); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	if len(candidates) == 0 || len(candidates) > maxChoices {
		return ""
	}
	return "; choose from " + strings.Join(candidates, ", ")
}

// UnknownError reports a name that is not among the valid ones.
type UnknownError struct {
	// What is the kind of name, such as "config key".
	What  string
	Name  string
	Valid []string
}

func (e *UnknownError) Error() string {
	return fmt.Sprintf("unknown %s %q%s", e.What, Clip(e.Name, maxNameLength), Hint(e.Name, e.Valid))
}
