package shell

import (
	"slices"
	"strings"
)

// Unknown stands, within a text, for any run of characters.
const Unknown = "\x01"

// separator stands between the elements of an array.
const separator = "\x1f"

// Past these bounds the rest of a value is unknown.
const (
	maxAlternatives = 6
	maxTextLength   = 32 << 10
)

// value is the set of texts that a word may expand to: one, unless branches disagree.
type value struct {
	text   string
	others []string
	// overridable means that the value is unknown only if the machine sets a variable that has a default.
	overridable bool
}

var unknown = valueFrom(Unknown)

func valueFrom(text string) value { return value{text: text} }

func isKnown(text string) bool { return !strings.Contains(text, Unknown) }

// exact gives the text, and reports whether it is fully known and the only one.
func (v value) exact() (string, bool) { return v.text, v.others == nil && isKnown(v.text) }

// isFullyUnknown reports whether the value may be anything, with no known part.
func (v value) isFullyUnknown() bool {
	isAnything := func(text string) bool { return text != "" && strings.Trim(text, Unknown) == "" }
	if len(v.others) >= maxAlternatives {
		return slices.ContainsFunc(v.others, isAnything)
	}
	return isAnything(v.text) && !slices.ContainsFunc(v.others, func(text string) bool { return text != "" && !isAnything(text) })
}

// isDetermined reports whether the repository decides every text of the value, apart from the machine's overrides.
func (v value) isDetermined() bool {
	return v.overridable || isKnown(v.text) && !slices.ContainsFunc(v.others, func(text string) bool { return !isKnown(text) })
}

// withoutOverrides drops the texts that the machine may set. A path that the machine gives is not in the repository.
func (v value) withoutOverrides() value {
	if !v.overridable {
		return v
	}
	known := slices.DeleteFunc(append([]string{v.text}, v.others...), func(text string) bool { return !isKnown(text) })
	switch len(known) {
	case 0:
		return v
	case 1:
		return valueFrom(known[0])
	}
	return value{text: known[0], others: known[1:]}
}

// all yields each possible text.
func (v value) all(yield func(string) bool) {
	if !yield(v.text) {
		return
	}
	for _, text := range v.others {
		if !yield(text) {
			return
		}
	}
}

// or is the value that may be either.
func (v value) or(other value) value {
	fits := len(v.others)+len(other.others) < maxAlternatives
	v.overridable = (v.overridable || other.overridable) && v.isDetermined() && other.isDetermined() && fits
	for text := range other.all {
		if len(v.others) >= maxAlternatives && text != v.text && !slices.Contains(v.others, text) {
			text = Unknown
		}
		if text != v.text && !slices.Contains(v.others, text) {
			v.others = append(slices.Clip(v.others), text)
		}
	}
	return v
}

// mapTexts maps every possible text to a value.
func (v value) mapTexts(change func(string) value) value {
	result := change(v.text)
	for _, text := range v.others {
		result = result.or(change(text))
	}
	return result
}

func (v value) concat(tail value) value {
	if (v.others != nil || tail.others != nil) && (strings.Contains(v.text, " ") || strings.Contains(v.text, separator)) {
		// Otherwise the alternatives of a command line would multiply.
		v = v.collapsed()
		tail = tail.collapsed()
	}
	if v.others == nil && tail.others == nil {
		return join(v.text, tail.text)
	}
	joined := v.mapTexts(func(left string) value {
		return tail.mapTexts(func(right string) value { return join(left, right) })
	})
	fits := len(joined.others) < maxAlternatives
	joined.overridable = (v.overridable || tail.overridable) && v.isDetermined() && tail.isDetermined() && fits
	return joined
}

// collapsed merges the alternatives into one text, with Unknown where they differ.
// It keeps them apart if the difference may name a file of the repository.
func (v value) collapsed() value {
	if v.others == nil {
		return v
	}
	start, end := len(v.text), len(v.text) // Lengths of the common prefix and suffix.
	shortest := len(v.text)
	for _, text := range v.others {
		n, m := 0, 0
		for n < min(start, len(text)) && text[n] == v.text[n] {
			n++
		}
		for m < min(end, len(text)) && text[len(text)-1-m] == v.text[len(v.text)-1-m] {
			m++
		}
		start, end = n, m
		shortest = min(shortest, len(text))
	}
	end = min(end, shortest-start)
	for text := range v.all {
		from, to := start, len(text)-end
		for from > 0 && !isDelimiter[text[from-1]] {
			from--
		}
		for to < len(text) && !isDelimiter[text[to]] {
			to++
		}
		namesFile := false
		eachName(text[from:to], func(name string) {
			namesFile = namesFile || IsScript(name) || isYAMLOrPython(name) || strings.HasPrefix(name, workspace)
		})
		if namesFile {
			return v
		}
	}
	return valueFrom(v.text[:start] + Unknown + v.text[len(v.text)-end:])
}

func join(left, right string) value {
	switch {
	case len(left)+len(right) > maxTextLength:
		return unknown
	case strings.HasSuffix(left, Unknown):
		right = strings.TrimPrefix(right, Unknown)
	}
	return valueFrom(left + right)
}

// truth is a three-valued boolean: the status of a command, or the answer of a test.
type truth uint8

const (
	maybe truth = iota
	yes
	no
)

func truthOf(holds bool) truth {
	if holds {
		return yes
	}
	return no
}

func (t truth) not() truth { return [...]truth{maybe, no, yes}[t] }

func (t truth) and(other truth) truth {
	if t == no || other == no {
		return no
	}
	return min(t, other)
}

func (t truth) or(other truth) truth { return t.not().and(other.not()).not() }

// merge is the answer if both agree, and else maybe.
func (t truth) merge(other truth) truth {
	if t != other {
		return maybe
	}
	return t
}

// test applies check to every possible text, and gives maybe unless all agree.
func (v value) test(check func(string) truth) truth {
	answer := check(v.text)
	for _, text := range v.others {
		answer = answer.merge(check(text))
	}
	return answer
}

func isEmpty(text string) truth {
	if text != "" && strings.Trim(text, Unknown) == "" {
		return maybe
	}
	return truthOf(text == "")
}
