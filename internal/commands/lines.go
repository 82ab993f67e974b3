package commands

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxCommentLength is the most that GitHub allows, in characters.
const MaxCommentLength = 65_536

// invisible characters come with pasted text and other systems' line ends.
var invisible = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ")

var triggerLine = regexp.MustCompile(`(?im)^[ \t]*` + Trigger + `\b`)

// MayHold is a quick test that never misses a comment with a command.
func MayHold(comment string) bool { return triggerLine.MatchString(invisible.Replace(comment)) }

// commandLine finds the comment's one command and joins its continued lines.
// It returns "" where there is none.
func commandLine(comment string) (string, error) {
	if !MayHold(comment) {
		return "", nil
	}
	if utf8.RuneCountInString(comment) > MaxCommentLength {
		return "", errors.New("the comment is longer than GitHub allows; shorten it")
	}
	source := invisible.Replace(comment)
	var lines []string
	for _, start := range ownLines(source) {
		rest := source[start:]
		if !startsCommand.MatchString(rest) {
			continue
		}
		line, err := joinContinued(rest)
		if err != nil {
			return line, err
		}
		lines = slices.Compact(append(lines, line))
		if len(lines) > 1 {
			return lines[0], errors.New("this comment holds more than one command; give each a comment of its own")
		}
	}
	return strings.Join(lines, ""), nil
}

var (
	startsCommand = regexp.MustCompile(`^(?i:` + Trigger + `)[.,:;!]?([\s\pZ\\]|$)`)
	htmlComment   = regexp.MustCompile(`<!--.*?-->`)
	// A key is a few words with hyphens between them, unlike most prose.
	keyLike = regexp.MustCompile(`^([\w.*?]+-){2,}[\w.*?]+$|^[\w.]+-\*$`)
)

// strayArguments returns a line as arguments if it reads like them: keys, and
// then nothing or a flag. Leaving those out would run more than was meant.
func strayArguments(line string) string {
	line = strings.NewReplacer("`", "", `\`, "").Replace(plain(" " + line))
	fields := strings.Fields(strings.TrimPrefix(strings.TrimPrefix(line, "- "), "* "))
	for _, field := range fields {
		name, _, _ := strings.Cut(strings.ToLower(field), "=")
		if len(name) > 2 && strings.HasPrefix(name, "--") && unicode.IsLetter(rune(name[2])) || flagNamed("-"+name).Name != "" {
			break
		}
		if !keyLike.MatchString(strings.Trim(field, `"',`)) {
			return ""
		}
	}
	return strings.Join(fields, " ")
}

var (
	startsPipeline = regexp.MustCompile(`(?i)^\S+ (plan )?` + disaggWord + `\b`)
	variableLine   = regexp.MustCompile("(?m)^[-* \t`]*((?:[A-Z][A-Z0-9]*_[A-Z0-9_]+ *[=:]|[a-z][a-z0-9]*_\\w+=).*?)(?:[ \t]+#.*)?[` \t\\\\]*$")
)

// strayVariables joins the pipeline's variables that are pasted below a command, as its guide prints them.
func strayVariables(text string) string {
	var variables []string
	for _, m := range variableLine.FindAllStringSubmatch(text, maxWords) {
		variables = append(variables, m[1])
	}
	return strings.Join(variables, " ")
}

func joinContinued(text string) (string, error) {
	var parts []string
	for {
		line, rest, _ := strings.Cut(text, "\n")
		line, continued := strings.CutSuffix(strings.TrimSpace(htmlComment.ReplaceAllString(line, " ")), `\`)
		parts = append(parts, strings.Fields(line)...)
		text = rest
		next, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
		switch {
		case continued && next == "":
			joined := strings.Join(parts, " ")
			return joined, &Mistake{Cause: errors.New(`the line ends in \ but nothing follows`), Corrected: joined}
		case continued:
			text = strings.TrimSpace(text)
		case startsPipeline.MatchString(strings.Join(parts, " ")) && strayVariables(text) != "":
			joined := strings.Join(parts, " ")
			return joined, &Mistake{
				Cause:     errors.New(`variables follow on lines of their own; put them on the command's line`),
				Corrected: plain(joined) + " " + strayVariables(text),
			}
		case strayArguments(next) != "" && !strings.EqualFold(parts[min(1, len(parts)-1)], string(Waive)):
			joined := strings.Join(parts, " ")
			return joined, &Mistake{
				Cause:     errors.New(`keys or flags follow on a line of their own; put them on the command's line, or end that with \`),
				Corrected: plain(joined) + " " + strayArguments(next),
			}
		default:
			return strings.Join(parts, " "), nil
		}
	}
}

var (
	leadingDash = regexp.MustCompile(`(\s)(?:-?[—–]-?|−−)`)
	typography  = strings.NewReplacer("—", "-", "–", "-", "‑", "-", "−", "-", "“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'",
		`\*`, "*", `\_`, "_", "，", ",")
)

// plain undoes what phones and Markdown editors do to a command line.
func plain(line string) string {
	return strings.TrimSpace(typography.Replace(leadingDash.ReplaceAllString(line, "$1--")))
}

// split parts a line into words at blanks and commas. Quotes and backticks keep a word together.
func split(line string) ([]string, error) {
	var all []string
	var word strings.Builder
	var quote rune
	started := false
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && strings.ContainsRune("\"'`", r):
			quote, started = r, true
		case quote != 0 || r != ' ' && r != ',':
			word.WriteRune(r)
			started = true
		case started:
			all = append(all, word.String())
			started = false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed; close it or remove it")
	}
	return all, nil
}
