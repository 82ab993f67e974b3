package yamldoc

import (
	"math/big"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The forms of YAML 1.1. The parser library resolves scalars by YAML 1.2.
var (
	intForm   = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][0-9_]*|0x[0-9a-fA-F_]+)$`)
	floatForm = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	dateForm  = regexp.MustCompile(`^[0-9]{4}-[0-9]{2}-[0-9]{2}$`)
)

// Longer digits are text: converting them takes quadratic time.
const maxNumberLength = 100

func resolveScalar(raw *yaml.Node) (Kind, string) {
	const written = yaml.DoubleQuotedStyle | yaml.SingleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle
	text := raw.Value
	if raw.Style&written != 0 || raw.Style&yaml.TaggedStyle != 0 && raw.ShortTag() == "!!str" {
		return String, text
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null, ""
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return Bool, "true"
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return Bool, "false"
	}
	if len(text) > maxNumberLength || !strings.ContainsRune("+-.0123456789", rune(text[0])) {
		return String, text
	}
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case text[0] != '0' && strings.Trim(text, "0123456789") == "":
		return Int, text // Half of all values are like this, and in canonical form.
	case intForm.MatchString(text):
		if value, ok := new(big.Int).SetString(digits, 0); ok {
			return Int, value.String()
		}
	case floatForm.MatchString(text):
		return Float, digits
	case dateForm.MatchString(text):
		return Time, text
	}
	return String, text
}

// isPlainString reports whether a text would still be that text without its quotes.
func isPlainString(text string) bool {
	kind, _ := resolveScalar(&yaml.Node{Value: text})
	return kind == String && text[0] != '[' && text[0] != '{'
}
