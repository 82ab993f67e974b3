package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// parameter expands $NAME and the forms in braces.
func (w *walker) parameter(p *syntax.ParamExp) value {
	if p.Param == nil {
		return unknown
	}
	if p.Index == nil || p.Length || p.Excl {
		w.noteRead(p.Param.Value)
	}
	if p.Length || p.Excl && p.Index != nil {
		return unknown
	}
	if p.Names != 0 {
		w.mayUseAnyVariable = true
		return unknown
	}
	v := w.expandParameter(p)
	if _, isExact := v.exact(); !isExact {
		w.readUncertain[p.Param.Value] = true
	}
	return v
}

func (w *walker) expandParameter(p *syntax.ParamExp) value {
	v := w.parameterValue(p.Param.Value)
	if p.Index != nil {
		v = w.element(p.Param.Value, v, p.Index)
	}
	if p.Excl {
		v = v.mapTexts(w.indirect)
	}
	switch {
	case p.Slice != nil:
		return w.slice(v, p.Slice)
	case p.Repl != nil:
		return w.replace(v, p.Repl)
	case p.Exp != nil:
		return w.applyOperator(p.Param.Value, v, p.Exp)
	}
	return v
}

// indirect expands the variable that another names.
func (w *walker) indirect(name string) value {
	if isKnown(name) {
		w.nonLocal[name] = true
		return w.parameterValue(name)
	}
	w.mayUseAnyVariable = true
	for candidate := range w.variables {
		w.readUncertain[candidate] = w.readUncertain[candidate] || equal(name, candidate) != no
	}
	return unknown
}

// reachAllArguments reaches what any of the frame's arguments name, as it is not known which is used for what.
func (w *walker) reachAllArguments() {
	if w.frame.reachedArgs {
		return
	}
	w.frame.reachedArgs = true
	for _, arg := range w.frame.args.values {
		w.rememberValue("", arg)
	}
	w.readUncertain[""] = true
}

func (w *walker) parameterValue(name string) value {
	if w.frame.args.countUnknown && name != "" && strings.ContainsAny(name[:1], "123456789@*") {
		w.reachAllArguments()
	}
	switch name {
	case "":
		return unknown
	case "0":
		return valueFrom(w.frame.program)
	case "BASH_SOURCE":
		return valueFrom(w.frame.origin)
	case "#":
		return w.frame.args.count()
	case "@":
		return w.frame.args.joined(separator)
	case "*":
		return w.frame.args.joined(" ")
	}
	if name[0] >= '1' && name[0] <= '9' {
		position, _ := strconv.Atoi(name)
		return w.frame.args.at(position - 1)
	}
	return w.get(name)
}

// noteRead records a read of NAME[KEY]. A bare NAME means that any element may be read.
func (w *walker) noteRead(name string) {
	if !w.start.OnlyFiles {
		w.elementsRead[name] = true
	}
}

func (w *walker) element(name string, list value, index syntax.ArithmExpr) value {
	if word, isWord := index.(*syntax.Word); isWord {
		key, isExact := w.word(word).exact()
		if v := w.variables[name+"["+key+"]"]; isExact && v.set {
			w.noteRead(name + "[" + key + "]")
			return v.value
		}
	}
	w.noteRead(name)
	switch literal(index) {
	case "@":
		return list
	case "*":
		return list.mapTexts(func(text string) value {
			return valueFrom(strings.ReplaceAll(strings.TrimSuffix(text, separator), separator, " "))
		})
	}
	word, ok := index.(*syntax.Word)
	if !ok {
		return unknown
	}
	key, isExact := w.word(word).exact()
	position, err := strconv.Atoi(key)
	return list.mapTexts(func(text string) value {
		if elements := strings.Split(text, separator); isExact && err == nil && position >= 0 && position < len(elements) {
			return valueFrom(elements[position])
		}
		return unknown
	})
}

func (w *walker) slice(v value, s *syntax.Slice) value {
	text, isExact := v.exact()
	offset, ok := w.arithmetic(s.Offset)
	if offset < 0 {
		offset += len(text)
	}
	if !isExact || !ok || offset < 0 || offset > len(text) || strings.Contains(text, separator) {
		return unknown
	}
	text = text[offset:]
	if s.Length == nil {
		return valueFrom(text)
	}
	if length, ok := w.arithmetic(s.Length); ok && length >= 0 {
		return valueFrom(text[:min(length, len(text))])
	}
	return unknown
}

func (w *walker) replace(v value, r *syntax.Replace) value {
	glob, isExact := w.glob(r.Orig)
	with, withIsExact := w.word(r.With).exact()
	compiled := w.compile("", glob, "", 0)
	if !isExact || !withIsExact || compiled == nil || glob == "" {
		return unknown
	}
	if isAnchored := glob[0] == '#' || glob[0] == '%'; isAnchored && !r.All {
		return unknown
	}
	return v.mapTexts(func(text string) value {
		if (len(text)+1)*(len(with)+1) > maxTextLength || !isKnown(text) {
			return unknown
		}
		if r.All {
			return valueFrom(compiled.ReplaceAllLiteralString(text, with))
		}
		if at := compiled.FindStringIndex(text); at != nil {
			return valueFrom(text[:at[0]] + with + text[at[1]:])
		}
		return valueFrom(text)
	})
}

func (w *walker) applyOperator(name string, v value, e *syntax.Expansion) value {
	switch e.Op {
	case syntax.DefaultUnsetOrNull, syntax.DefaultUnset:
		return w.orDefault(name, v, e.Word, e.Op == syntax.DefaultUnset)
	case syntax.AssignUnsetOrNull, syntax.AssignUnset:
		v = w.orDefault(name, v, e.Word, e.Op == syntax.AssignUnset)
		w.effects++
		w.assignValue(name, v, nil)
		return v
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		w.effects++
		return v
	case syntax.AlternateUnsetOrNull, syntax.AlternateUnset:
		switch empty := v.test(isEmpty); {
		case empty == no:
			return w.word(e.Word)
		case empty == yes && e.Op == syntax.AlternateUnsetOrNull:
			return v
		}
		either := w.word(e.Word).or(valueFrom(""))
		either.overridable = w.onlyMachineSets(name)
		return either
	case syntax.RemSmallPrefix:
		return w.trim(v, "^", e.Word, "", pattern.Shortest)
	case syntax.RemLargePrefix:
		return w.trim(v, `\A`, e.Word, "", 0)
	case syntax.RemSmallSuffix:
		return w.trim(v, "^.*", e.Word, "$", 0)
	case syntax.RemLargeSuffix:
		return w.trim(v, "", e.Word, "$", 0)
	case syntax.LowerAll, syntax.UpperAll:
		if e.Word != nil {
			return unknown
		}
		if e.Op == syntax.LowerAll {
			return v.mapTexts(func(text string) value { return valueFrom(strings.ToLower(text)) })
		}
		return v.mapTexts(func(text string) value { return valueFrom(strings.ToUpper(text)) })
	}
	return unknown
}

// onlyMachineSets reports whether only the machine could have set a variable.
func (w *walker) onlyMachineSets(name string) bool {
	return syntax.ValidName(name) && !w.isSet(name) && !w.start.Declared[name] && !w.mayUseAnyVariable
}

// orDefault expands ${v:-word}. Unset and empty are not told apart, so an empty
// value may or may not stay where only the unset is replaced.
func (w *walker) orDefault(name string, v value, word *syntax.Word, mayStay bool) value {
	if v.test(isEmpty) == no {
		return v
	}
	fallback := w.word(word)
	if w.start.SearchText != "" && strings.Contains(fallback.text, w.start.SearchText) && v.text == Unknown {
		return fallback // Merged with an unknown value, the search text could be collapsed away.
	}
	if w.onlyMachineSets(name) {
		either := fallback.or(unknown)
		either.overridable = fallback.isDetermined()
		return either
	}
	return v.mapTexts(func(text string) value {
		switch empty := isEmpty(text); {
		case empty == no:
			return valueFrom(text)
		case empty == yes && !mayStay:
			return fallback
		}
		return fallback.or(valueFrom(text))
	})
}

// trim cuts out what a pattern matches between two expressions.
func (w *walker) trim(v value, before string, word *syntax.Word, after string, mode pattern.Mode) value {
	glob, isExact := w.glob(word)
	compiled := w.compile(before, glob, after, mode)
	if !isExact || compiled == nil {
		return unknown
	}
	return v.mapTexts(func(text string) value {
		if at := compiled.FindStringSubmatchIndex(text); at != nil {
			return valueFrom(text[:at[2]] + text[at[3]:])
		}
		return valueFrom(text)
	})
}
