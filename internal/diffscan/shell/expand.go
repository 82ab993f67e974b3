package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// bytesPerStep makes long texts count toward the bound on steps.
const bytesPerStep = 512

// maxFields bounds the arguments of one command. Real ones have under 200.
const maxFields = 1000

// word expands a word without splitting it. A nil word is empty.
func (w *walker) word(word *syntax.Word) value {
	if word == nil {
		return valueFrom("")
	}
	return w.parts(word.Parts, false)
}

func (w *walker) parts(parts []syntax.WordPart, quoted bool) value {
	if len(parts) == 1 {
		return w.part(parts[0], quoted)
	}
	// Most words have one possible text, which a buffer builds with one allocation.
	done, pending := valueFrom(""), make([]byte, 0, 256)
	for _, part := range parts {
		if v := w.part(part, quoted); v.others == nil && len(pending) <= maxTextLength {
			pending = append(pending, v.text...)
		} else {
			done = done.concat(valueFrom(string(pending))).concat(v)
			pending = pending[:0]
		}
	}
	return done.concat(valueFrom(string(pending)))
}

func (w *walker) part(part syntax.WordPart, quoted bool) value {
	switch p := part.(type) {
	case *syntax.Lit:
		return valueFrom(unescape(p.Value, quoted))
	case *syntax.SglQuoted:
		if p.Dollar && strings.Contains(p.Value, `\`) {
			return unknown
		}
		return valueFrom(p.Value)
	case *syntax.DblQuoted:
		return w.parts(p.Parts, true)
	case *syntax.ParamExp:
		v := w.parameter(p)
		w.steps += len(v.text) * (1 + len(v.others)) / bytesPerStep
		return v
	case *syntax.CmdSubst:
		return w.capture(p.Stmts)
	case *syntax.ProcSubst:
		text := w.capture(p.Stmts)
		w.programInputs = append(w.programInputs, text.text)
		w.reachNamesIn(text, asArgument, nil)
	case *syntax.ArithmExp:
		if n, ok := w.arithmetic(p.X); ok {
			return valueFrom(strconv.Itoa(n))
		}
	}
	return unknown
}

func unescape(text string, quoted bool) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\\n", text[i+1]) >= 0) {
			i++
			if text[i] == '\n' {
				continue
			}
		}
		plain = append(plain, text[i])
	}
	return string(plain)
}

// capture walks a command substitution and gives what it prints.
func (w *walker) capture(stmts []*syntax.Stmt) value {
	capturing, inSubexpression := w.capturing, w.frame.inSubexpression
	printed := unknown
	w.capturing = true
	w.frame.inSubexpression = true // The statement around it is the step.
	w.subshell(func() outcome {
		w.export(outputVariable, valueFrom(""))
		w.output = stream{isUsed: true}
		result := w.block(stmts)
		if !w.mayHaveEnded && !w.frame.mayHaveJumped {
			printed = w.get(outputVariable)
		}
		return result
	})
	w.capturing, w.frame.inSubexpression = capturing, inSubexpression
	return printed.mapTexts(func(text string) value { return valueFrom(strings.TrimRight(text, "\n")) })
}

// fields expands words and splits them as the shell does.
func (w *walker) fields(words []*syntax.Word) arguments {
	args := arguments{values: make([]value, 0, len(words))}
	for _, word := range words {
		if word == nil {
			continue
		}
		v := w.word(word)
		blanks := splitsAtBlanks(word)
		switch {
		case len(args.values) > maxFields:
			args.countUnknown = true
		case blanks || isList(word) || strings.Contains(v.text, separator):
			args.split(v, w.fieldSeparators(blanks))
		default:
			args.values = append(args.values, v)
		}
	}
	w.steps += len(args.values) / 16
	return args
}

// fieldSeparators are the characters at which a word is split.
func (w *walker) fieldSeparators(isUnquoted bool) string {
	if !isUnquoted {
		return separator
	}
	if ifs := w.variables["IFS"]; ifs.set && isKnown(ifs.text) && ifs.text != "" {
		return separator + ifs.text + strings.Join(ifs.others, "")
	}
	return separator + " \t\n"
}

func (a *arguments) split(v value, separators string) {
	parts := func(c rune) bool { return strings.ContainsRune(separators, c) }
	if v.test(func(text string) truth { return truthOf(text != "" && !strings.ContainsFunc(text, parts)) }) == yes {
		a.values = append(a.values, v)
		a.countUnknown = a.countUnknown || !isKnown(v.text)
		return
	}
	for text := range v.all {
		for field := range strings.FieldsFuncSeq(text, parts) {
			if len(a.values) <= maxFields {
				a.values = append(a.values, valueFrom(field))
			}
		}
	}
	// An empty element is lost in the split.
	hasEmptyElement := strings.Contains(separator+v.text, separator+separator)
	a.countUnknown = a.countUnknown || v.others != nil || !isKnown(v.text) || hasEmptyElement
}

// splitsAtBlanks reports whether a word has expansions, and none of it is quoted.
func splitsAtBlanks(word *syntax.Word) (splits bool) {
	for _, part := range word.Parts {
		switch part.(type) {
		case *syntax.DblQuoted, *syntax.SglQuoted:
			return false
		case *syntax.ParamExp, *syntax.CmdSubst:
			splits = true
		}
	}
	return splits
}

// isList reports whether a word is "$@" or "${array[@]}", which may give no field.
func isList(word *syntax.Word) bool {
	if quoted, ok := word.Parts[0].(*syntax.DblQuoted); ok && len(word.Parts) == 1 && len(quoted.Parts) == 1 {
		p, ok := quoted.Parts[0].(*syntax.ParamExp)
		return ok && p.Param != nil && (p.Param.Value == "@" || literal(p.Index) == "@")
	}
	return false
}

func literal(expr syntax.ArithmExpr) string {
	if word, ok := expr.(*syntax.Word); ok {
		return word.Lit()
	}
	return ""
}

// glob expands a word into a pattern, in which quoted parts match themselves.
func (w *walker) glob(word *syntax.Word) (string, bool) {
	if word == nil {
		return "", true
	}
	var glob strings.Builder
	for _, part := range word.Parts {
		text, isExact := w.part(part, false).exact()
		if !isExact {
			return "", false
		}
		switch p := part.(type) {
		case *syntax.Lit:
			text = p.Value
		case *syntax.DblQuoted, *syntax.SglQuoted:
			text = pattern.QuoteMeta(text, 0)
		}
		glob.WriteString(text)
	}
	return glob.String(), true
}

// compile gives the expression for a pattern with text around it, or nil.
func (w *walker) compile(before, glob, after string, mode pattern.Mode) *regexp.Regexp {
	key := before + separator + glob + separator + after
	compiled, seen := w.patterns[key]
	if !seen && len(glob) <= bytesPerStep {
		if expr, err := pattern.Regexp(glob, mode); err == nil {
			compiled, _ = regexp.Compile("(?s)" + before + "(" + expr + ")" + after) // If it does not compile, the match is unknown.
		}
		w.patterns[key] = compiled
	}
	return compiled
}

// matches reports whether a value fits the pattern that a word gives.
func (w *walker) matches(v value, word *syntax.Word) truth {
	glob, isExact := w.glob(word)
	if !isExact || w.ignoresCase {
		return maybe
	}
	meta := strings.IndexAny(glob, `*?[\`)
	return v.test(func(text string) truth {
		if meta < 0 {
			return equal(text, glob)
		}
		if start, _, partly := strings.Cut(text, Unknown); partly && glob != "*" {
			return maybe.and(truthOf(strings.HasPrefix(start, glob[:meta]) || strings.HasPrefix(glob[:meta], start)))
		}
		if compiled := w.compile("^", glob, "$", 0); compiled != nil {
			return truthOf(compiled.MatchString(text))
		}
		return maybe
	})
}

func equal(a, b string) truth {
	startA, _, partlyA := strings.Cut(a, Unknown)
	startB, _, partlyB := strings.Cut(b, Unknown)
	switch {
	case !partlyA && !partlyB:
		return truthOf(a == b)
	case partlyA && strings.HasPrefix(startB, startA), partlyB && strings.HasPrefix(startA, startB):
		return maybe
	}
	return no
}
