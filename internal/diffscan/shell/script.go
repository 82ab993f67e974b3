package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"sweepbot/internal/repo"
)

// The parser recurses, so its input is bounded. The largest real script has 100 KB.
const (
	maxScriptSize = 512 << 10
	maxNesting    = 500
)

// Script is a parsed file. It is immutable.
type Script struct {
	// ParseError says why the file does not parse, and ParseErrorLine where.
	ParseError     string
	ParseErrorLine int

	source string
	// tree has, if the file does not parse, just the lines that parse on their own.
	tree *syntax.File
	// functions are those that it defines.
	functions []string
	// lastCommands are the commands that give a function, or the script, its status.
	lastCommands map[syntax.Command]bool
	// usesRematch means that it reads BASH_REMATCH.
	usesRematch bool
	// hasOtherInterpreter means that its first line names an interpreter that is no shell.
	hasOtherInterpreter bool
	// edits are set by Revise.
	edits map[*syntax.Stmt]edit
}

// Empty is a script with nothing in it.
func Empty() *Script { return parseScript("") }

// IsScript reports whether a file is a shell script, going by its name.
func IsScript(name string) bool {
	switch path.Ext(name) {
	case ".sh", ".bash", ".slurm", ".sbatch":
		return true
	}
	return false
}

// Load parses a file of a snapshot. An error means that it could not be fetched.
func Load(tree *repo.Snapshot, name string) (*Script, error) {
	script, err := repo.Parsed(tree, name, func(content []byte) *Script { return parseScript(string(content)) })
	if errors.Is(err, repo.ErrTooLarge) || errors.Is(err, fs.ErrNotExist) {
		entry, _ := tree.Entry(name)
		return &Script{ParseError: cmp.Or(errors.Unwrap(err), err).Error(), source: entry.ID, tree: &syntax.File{}}, nil
	}
	return script, err
}

// bareKey is a key of an associative array, such as [1024:tp4], that bash takes
// as text and the parser as faulty arithmetic. Quoting it changes nothing.
var bareKey = regexp.MustCompile(`(\w|[\s(])\[([\w${}.,/-]+:[\w${}.,/:-]*)\]`)

// endComments takes the backslash off the end of comment lines. Such a line
// ends a command in bash, while the parser reads on.
func endComments(source string) string {
	var ended strings.Builder
	ended.Grow(len(source))
	for line := range strings.Lines(source) {
		if text, isContinued := strings.CutSuffix(line, "\\\n"); isContinued && strings.HasPrefix(strings.TrimLeft(text, " \t"), "#") {
			line = text + "\n"
		}
		ended.WriteString(line)
	}
	return ended.String()
}

// shebang gives the interpreter and its options.
var shebang = regexp.MustCompile(`^#! ?(?:\S*/env +(?:-S +)?)?(?:\S*/)?(\S+)(.*)`)

func parseScript(source string) *Script {
	source = normalizeText(source)
	s := &Script{}
	// Slurm's directives and the shell's options only look like comments.
	if m := shebang.FindStringSubmatch(source); m != nil {
		s.hasOtherInterpreter = !strings.HasSuffix(m[1], "sh")
		if s.hasOtherInterpreter || strings.TrimSpace(m[2]) != "" {
			source = "set " + strings.TrimPrefix(m[1], "bash") + source[len(m[0])-len(m[2]):]
		}
	}
	s.source = endComments(strings.ReplaceAll("\n"+source, "\n#SBATCH", "\nSBATCH")[1:])
	tree, err := parse(s.source)
	if err != nil {
		tree, _ = parse(bareKey.ReplaceAllString(s.source, `$1["$2"]`))
	}
	if tree != nil {
		s.tree = tree
		s.normalize()
		return s
	}
	s.ParseError = err.Error()
	s.tree = &syntax.File{}
	if syntaxErr, ok := errors.AsType[syntax.ParseError](err); ok {
		s.ParseError = syntaxErr.Text
		s.ParseErrorLine = int(syntaxErr.Pos.Line())
	}
	for line := range strings.Lines(strings.ReplaceAll(s.source[:min(len(s.source), maxScriptSize)], "\\\n", "")) {
		if tree, err := parse(line); err == nil {
			s.tree.Stmts = append(s.tree.Stmts, tree.Stmts...)
		}
	}
	return s
}

func parse(source string) (*syntax.File, error) {
	if len(source) > maxScriptSize {
		return nil, fmt.Errorf("it is larger than %d KiB", maxScriptSize>>10)
	}
	nesting := 0
	for _, c := range []byte(source) {
		switch c {
		case '(', '{':
			nesting++
			if nesting > maxNesting {
				return nil, fmt.Errorf("its brackets are nested more than %d deep", maxNesting)
			}
		case ')', '}':
			nesting = max(nesting-1, 0)
		}
	}
	tree, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, err
	}
	return tree, nil
}

// normalize drops syntax that has no effect, such as the braces of ${TP}, and precomputes what walks need to know of the script.
func (s *Script) normalize() {
	s.usesRematch = strings.Contains(s.source, "BASH_REMATCH")
	s.lastCommands = map[syntax.Command]bool{}
	s.noteLast(s.tree.Stmts)
	for node := range syntax.Preorder(s.tree) {
		switch n := node.(type) {
		case *syntax.Word:
			dropBraces(n.Parts)
		case *syntax.DblQuoted:
			dropBraces(n.Parts)
		case *syntax.ParamExp:
			if n.Exp != nil && strings.HasSuffix(n.Exp.Op.String(), "?") {
				n.Exp.Word = nil // It is only a message.
			}
		case *syntax.FuncDecl:
			s.noteLast([]*syntax.Stmt{n.Body})
			if n.Name != nil {
				s.functions = append(s.functions, n.Name.Value)
			}
		}
	}
}

func (s *Script) noteLast(block []*syntax.Stmt) {
	if len(block) == 0 {
		return
	}
	command := block[len(block)-1].Cmd
	s.lastCommands[command] = true
	switch c := command.(type) {
	case *syntax.Block:
		s.noteLast(c.Stmts)
	case *syntax.Subshell:
		s.noteLast(c.Stmts)
	case *syntax.ForClause:
		s.noteLast(c.Do)
	case *syntax.WhileClause:
		s.noteLast(c.Do)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			s.noteLast(c.Then)
		}
	case *syntax.CaseClause:
		for _, item := range c.Items {
			s.noteLast(item.Stmts)
		}
	}
}

func dropBraces(parts []syntax.WordPart) {
	for i, part := range parts {
		p, isParameter := part.(*syntax.ParamExp)
		if !isParameter || p.Param == nil {
			continue
		}
		hasOperator := p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil
		if hasOperator {
			continue
		}
		if i+1 < len(parts) {
			if next, isText := parts[i+1].(*syntax.Lit); isText && next.Value != "" && isNameByte(next.Value[0]) {
				continue
			}
		}
		p.Short = p.Short || syntax.ValidName(p.Param.Value) || len(p.Param.Value) == 1
	}
}

// expands reports whether the script has $NAME anywhere.
func (s *Script) expands(name string) bool {
	return strings.Contains(s.source, "$"+name) || strings.Contains(s.source, "${"+name)
}

// mentions reports whether a name appears in the script outside of comment lines.
func (s *Script) mentions(name string) bool {
	if !strings.Contains(s.source, name) {
		return false
	}
	for line := range strings.Lines(s.source) {
		for offset := 0; !isComment(line); offset += len(name) {
			i := strings.Index(line[offset:], name)
			if i < 0 {
				break
			}
			offset += i
			if offset == 0 || line[offset-1] == '/' || isDelimiter[line[offset-1]] {
				return true
			}
		}
	}
	return false
}

// UsesAsImageTag reports whether the script puts a variable after a colon, as an image has its tag.
func (s *Script) UsesAsImageTag(variable string) bool {
	return strings.Contains(s.source, ":$"+variable) || strings.Contains(s.source, ":${"+variable+"}")
}

// Word is a shell word with variables in it.
type Word struct{ word *syntax.Word }

// ParseWord reads text as if it stood between double quotes.
func ParseWord(text string) (*Word, error) {
	word, err := syntax.NewParser().Document(strings.NewReader(text))
	return &Word{word}, err
}
