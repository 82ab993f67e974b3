package shell

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// nodeInfo is what the syntax of a statement, or of a part of one, says about variables.
type nodeInfo struct {
	// reads are the variables that it expands, and mentions the words that could name a variable in another way.
	reads, mentions []string
	// assigns are the variables that it sets, and onlyAssigns means that it does nothing else.
	assigns     []string
	onlyAssigns bool
	// effects are its parts with side effects, and bare its expansions that have no default.
	effects []syntax.Node
	bare    []*syntax.ParamExp
	// tables are its assignments of arrays with keys, if it only assigns.
	tables []*syntax.Assign
}

func (r *Reader) infoOf(node syntax.Node) *nodeInfo {
	if r.nodeInfos[node] == nil {
		r.nodeInfos[node] = analyzeNode(node)
	}
	return r.nodeInfos[node]
}

func analyzeNode(root syntax.Node) *nodeInfo {
	f := &nodeInfo{}
	// isVariable marks the literals that are certain to name a variable.
	isVariable := map[*syntax.Lit]bool{}
	for node := range syntax.Preorder(root) {
		switch n := node.(type) {
		case *syntax.Assign:
			f.addAssigned(n.Name, isVariable)
			if n.Array != nil && n.Name != nil && len(n.Array.Elems) > 0 && n.Array.Elems[0].Index != nil {
				f.tables = append(f.tables, n)
			}
		case *syntax.CallExpr:
			f.addReadTargets(n, isVariable)
		case *syntax.WordIter:
			f.addAssigned(n.Name, isVariable)
		case *syntax.ParamExp:
			f.addRead(n.Param, isVariable)
			if n.Exp == nil && n.Param != nil && syntax.ValidName(n.Param.Value) {
				f.bare = append(f.bare, n)
			}
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop:
			f.addOperands(n, isVariable)
		case *syntax.Lit:
			if !isVariable[n] {
				f.addMentions(n.Value)
			}
		case *syntax.SglQuoted:
			f.addMentions(n.Value)
		}
	}
	if stmt, isStatement := root.(*syntax.Stmt); isStatement {
		f.effects = partsWithEffects(stmt)
		f.onlyAssigns = f.effects == nil && isAssignment(stmt)
	}
	if !f.onlyAssigns {
		f.tables = nil
	}
	return f
}

func (f *nodeInfo) addAssigned(name *syntax.Lit, isVariable map[*syntax.Lit]bool) {
	if name != nil {
		isVariable[name] = true
		f.assigns = append(f.assigns, name.Value)
	}
}

// addReadTargets adds the variables that read fills.
func (f *nodeInfo) addReadTargets(call *syntax.CallExpr, isVariable map[*syntax.Lit]bool) {
	if len(call.Args) == 0 || call.Args[0].Lit() != "read" {
		return
	}
	for _, arg := range call.Args[1:] {
		f.addAssigned(asName(arg), isVariable)
	}
}

// addOperands adds the variables of arithmetic, which need no $.
func (f *nodeInfo) addOperands(arithmetic syntax.Node, isVariable map[*syntax.Lit]bool) {
	for node := range syntax.Preorder(arithmetic) {
		if word, isWord := node.(*syntax.Word); isWord {
			f.addRead(asName(word), isVariable)
		}
	}
}

// asName gives nil unless a word is just the name of a variable.
func asName(word *syntax.Word) *syntax.Lit {
	if !syntax.ValidName(word.Lit()) {
		return nil
	}
	lit, _ := word.Parts[0].(*syntax.Lit)
	return lit
}

func (f *nodeInfo) addRead(name *syntax.Lit, isVariable map[*syntax.Lit]bool) {
	if name != nil {
		isVariable[name] = true
		f.reads = append(f.reads, name.Value)
	}
}

func (f *nodeInfo) addMentions(text string) {
	// In arithmetic that is quoted, a name may follow a minus.
	if strings.LastIndexByte(text, '-') > 1 {
		f.reads = slices.AppendSeq(f.reads, maps.Keys(wordsIn(text)))
	}
	ReplaceNames(text, func(name string) string {
		f.mentions = append(f.mentions, name)
		return name
	})
}

func isAssignment(stmt *syntax.Stmt) bool {
	if stmt.Redirs != nil || stmt.Negated {
		return false
	}
	switch c := stmt.Cmd.(type) {
	case *syntax.CallExpr:
		return len(c.Args) == 0
	case *syntax.DeclClause:
		isOtherOption := func(a *syntax.Assign) bool { return a.Name == nil && a.Value.Lit() != "-a" && a.Value.Lit() != "-A" }
		return !slices.ContainsFunc(c.Args, isOtherOption)
	}
	return false
}

func isNameByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}

// ReplaceNames replaces each word that could be the name of a variable. A flag or a file extension cannot be one.
func ReplaceNames(text string, replace func(name string) string) string {
	var replaced strings.Builder
	for start := 0; start < len(text); {
		end := start + 1
		for isNameByte(text[start]) && end < len(text) && isNameByte(text[end]) {
			end++
		}
		word := text[start:end]
		if syntax.ValidName(word) && (start == 0 || text[start-1] != '-' && text[start-1] != '.') {
			word = replace(word)
		}
		replaced.WriteString(word)
		start = end
	}
	return replaced.String()
}

// walkedNode is a statement, or a part of one, that has been walked and is no message.
type walkedNode struct {
	file *File
	node syntax.Node
}

func (w *walker) noteWalked(node syntax.Node) {
	if !w.start.OnlyFiles {
		w.walked = append(w.walked, walkedNode{w.frame.file, node})
	}
}

// variableUsage is how all of a walk uses one variable.
type variableUsage struct {
	isRead, isMentioned bool
	// file is the only one that uses it, or nil.
	file *File
}

func (w *walker) usages() map[string]variableUsage {
	all := map[string]variableUsage{}
	note := func(name string, file *File, isRead, isSpelled bool) {
		was, seen := all[name]
		if seen && was.file != file {
			file = nil
		}
		if now := (variableUsage{was.isRead || isRead, was.isMentioned || isSpelled, file}); now != was {
			all[name] = now
		}
	}
	for _, part := range w.walked {
		f := w.infoOf(part.node)
		for _, name := range f.assigns {
			note(name, part.file, false, false)
		}
		for _, name := range f.reads {
			note(name, part.file, true, false)
		}
		for _, name := range f.mentions {
			note(name, part.file, true, true)
		}
	}
	return all
}

// isInherited reports whether the shell itself uses a variable, or a machine is likely to have exported it.
func isInherited(name string) bool {
	return slices.Contains([]string{"IFS", "HOME", "TMPDIR", "LANG", "OPTIND", "TZ", "PATH", "CDPATH", "PYTHONPATH"}, name) ||
		slices.ContainsFunc([]string{"BASH", "LC_", "LD_"}, func(start string) bool { return strings.HasPrefix(name, start) }) ||
		slices.ContainsFunc([]string{"_VISIBLE_DEVICES", "_proxy", "_PROXY"}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// isPrivate reports whether no program receives a variable. An upper-case variable that its
// script never expands can only be meant for a program, and the machine may have exported it.
func (w *walker) isPrivate(name string, script *Script) bool {
	_, isGiven := w.start.Variables[name]
	if isGiven || w.nonLocal[name] || w.start.Declared[name] {
		return false
	}
	key := scriptWord{script, name}
	isPrivate, known := w.private[key]
	if !known {
		isPrivate = !isInherited(name) && (name != strings.ToUpper(name) || script.expands(name))
		w.private[key] = isPrivate
	}
	return isPrivate
}

// unreadElements joins the keys of a table, as of declare -A, that the walk has not looked up.
func (w *walker) unreadElements(node syntax.Node, script *Script) string {
	if node == nil || w.mayUseAnyVariable {
		return ""
	}
	var unread strings.Builder
	for _, table := range w.infoOf(node).tables {
		name := table.Name.Value
		if w.elementsRead[name] || !w.isPrivate(name, script) {
			continue
		}
		for _, element := range table.Array.Elems {
			if key := elementKey(element); key != "" && !w.elementsRead[name+"["+key+"]"] {
				unread.WriteString(separator + name + key + separator)
			}
		}
	}
	return unread.String()
}

// elementKey is "" unless an element has a plain key.
func elementKey(element *syntax.ArrayElem) string {
	word, isWord := element.Index.(*syntax.Word)
	if !isWord {
		return ""
	}
	if key := strings.Trim(printNode(word), `"'`); !strings.ContainsAny(key, "$`") {
		return key
	}
	return ""
}

// dropUnusedSteps removes the steps that affect no program, and finds each file's locals.
func (w *walker) dropUnusedSteps() {
	if !slices.ContainsFunc(w.reach.Files, func(f *File) bool { return f.Steps != nil }) {
		return
	}
	unusedFolders := w.unusedFolders()
	var usages map[string]variableUsage
	if !w.mayUseAnyVariable {
		usages = w.usages()
	}
	for _, file := range w.reach.Files {
		isUsed := func(name string) bool { return usages == nil || usages[name].isRead || !w.isPrivate(name, file.Script) }
		assigned := map[string]bool{}
		file.Steps = slices.DeleteFunc(file.Steps, func(step Step) bool {
			if step.node == nil {
				return false
			}
			f := w.infoOf(step.node)
			for _, name := range f.assigns {
				assigned[name] = true
			}
			return unusedFolders[step.node] || f.onlyAssigns && !slices.ContainsFunc(f.assigns, isUsed)
		})
		for i := range file.Steps {
			file.Steps[i].unread = w.unreadElements(file.Steps[i].node, file.Script)
		}
		maps.DeleteFunc(assigned, func(name string, _ bool) bool {
			return usages[name].file != file || usages[name].isMentioned || !w.isPrivate(name, file.Script)
		})
		file.Locals = assigned
	}
}
