package follow

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/repo"
)

var (
	plainImport = regexp.MustCompile(`(?m)(?:^|[;:])[ \t]*import[ \t]+([\w., \t]+)`)
	fromImport  = regexp.MustCompile(`(?m)(?:^|[;:])[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]*(\([^)]*\)|[^;\n]*)`)
	moduleName  = regexp.MustCompile(`^[\w*]+(\.[\w*]+)*$`)
	identifier  = regexp.MustCompile(`\w+`)
	// joinedParts stands between the parts of a path, as in root / "data" / "a.json".
	joinedParts = regexp.MustCompile(`["']\s*[/,]\s*f?["']`)
	// pathCode is a line on which a plain word may be a file or folder.
	pathCode = regexp.MustCompile(`(path\.join|Path|open|glob|listdir|scandir|walk|copytree|chdir)\(|cwd=|/ f?["']|["'] /|\w ?= ?["'][\w-]+["']`)
	// computedImport matches a dynamic import whose module name does not start with a string literal.
	computedImport = regexp.MustCompile(`(__import__|import_module)\(\s*[^\s"'f]`)
	// formatField is a part of a string that is filled in.
	formatField = regexp.MustCompile(`\{[^{} ]*}|%[sd]`)
)

// inPython lists what a program imports, and the modules and files that its strings name.
func (f *Follower) inPython(name, source string) []Link {
	var code strings.Builder
	for _, line := range PythonLines(source) {
		code.WriteString(line + "\n")
	}
	links := f.Imports(code.String(), name, path.Dir(name))
	for line := range strings.Lines(code.String()) {
		links = append(links, markLoose(f.inPythonLine(line, name))...)
	}
	return links
}

func markLoose(links []Link) []Link {
	for i := range links {
		links[i].Loose = true
	}
	return links
}

// maxImportLength bounds an import that goes on over several lines.
const maxImportLength = 8 << 10

// Imports lists the modules that a program imports. near is the folder that it runs in.
func (f *Follower) Imports(source, from, near string) []Link {
	source = strings.ReplaceAll(source, "\\\n", " ")
	var links []Link
	for at, line := 0, ""; at < len(source); at += len(line) + 1 {
		line, _, _ = strings.Cut(source[at:], "\n")
		if !strings.Contains(line, "import") {
			continue
		}
		if end := strings.IndexByte(source[at:min(at+maxImportLength, len(source))], ')'); end > len(line) && strings.Contains(line, "(") {
			line = source[at : at+end+1]
		}
		links = append(links, f.inImport(line, from, near)...)
	}
	return links
}

func (f *Follower) inImport(statement, from, near string) []Link {
	var links []Link
	for _, m := range plainImport.FindAllStringSubmatch(statement, -1) {
		for item := range strings.SplitSeq(m[1], ",") {
			module, _, _ := strings.Cut(strings.TrimSpace(item), " ")
			links = append(links, f.module(module, from, near)...)
		}
	}
	for _, m := range fromImport.FindAllStringSubmatch(statement, -1) {
		find := func(module string) []Link { return f.module(module, from, near) }
		if dots := len(m[1]); dots > 0 {
			root := path.Join(near, strings.Repeat("../", dots-1))
			find = func(module string) []Link { return f.moduleIn(root, module, from) }
			links = append(links, f.file(path.Join(root, "__init__.py"), from)...)
		}
		links = append(links, find(m[2])...)
		if strings.TrimSpace(m[3]) == "*" {
			links = append(links, find(m[2]+".*")...)
		}
		for _, item := range identifier.FindAllString(m[3], -1) {
			links = append(links, find(strings.TrimPrefix(m[2]+"."+item, "."))...)
		}
	}
	return links
}

func (f *Follower) inPythonLine(line, from string) []Link {
	if computedImport.MatchString(line) {
		return append(f.fileFolderOrGlob(path.Join(path.Dir(from), "*.py"), from), f.inStrings(line, from, false)...)
	}
	if !strings.ContainsAny(line, `"'./`) || strings.Contains(line, "sys.path") {
		return nil // What is put on the search path counts where it is imported.
	}
	if !strings.ContainsAny(line, `"'`) {
		if !strings.Contains(line, "/") {
			return nil
		}
		return f.inText(line, from, path.Dir(from)) // It may be a line of a long string.
	}
	links := f.inStrings(line, from, false)
	if pathCode.MatchString(line) {
		links = append(links, f.inStrings(joinedParts.ReplaceAllString(line, "/"), from, true)...)
	}
	return links
}

func (f *Follower) inStrings(line, from string, isPath bool) []Link {
	var links []Link
	for rest := line; rest != ""; {
		p := nextPiece(rest)
		rest = rest[len(p.text):]
		if p.kind != stringPiece {
			continue
		}
		text := formatField.ReplaceAllString(strings.Trim(p.text, "\"'\n"), "*")
		if isPath && strings.HasPrefix(text, ".") && path.Ext(text) == text && len(text) > 2 {
			text = "*" + text
		}
		if isPath && !strings.ContainsAny(text, "./ *") && text != "" {
			text = "./" + text
		}
		for _, link := range f.inText(text, from, path.Dir(from)) {
			// A launcher copies all the recipes and their setup scripts, and each job picks its own.
			if !link.Loose || !strings.HasPrefix(link.Path, path.Dir(f.setup)+"/") {
				links = append(links, link)
			}
		}
		if strings.HasSuffix(text, ".") && strings.Contains(line, "import") {
			text += "*" // The name of a module is appended.
		}
		mayBeDottedName := strings.Contains(text, ".") && !strings.HasPrefix(text, "*")
		if mayBeDottedName || strings.Contains(line, "import") || strings.Contains(line, `"-m"`) {
			links = append(links, f.Program(text, from, path.Dir(from))...)
		}
	}
	return links
}

// module links a module from the usual places. The search path may also lead to any other folder that has it.
func (f *Follower) module(module, from, near string) []Link {
	if !moduleName.MatchString(module) {
		return nil
	}
	var links []Link
	for _, root := range slices.Compact([]string{near, f.project, repo.Root}) {
		links = append(links, f.moduleIn(root, module, from)...)
	}
	if strings.Contains(module, "*") {
		return links
	}
	place := strings.ReplaceAll(module, ".", "/")
	for _, end := range []string{place + ".py", place + "/__init__.py", place + "/__main__.py"} {
		for _, link := range f.endingIn(end, from) {
			// A package is not put on the search path.
			if root := strings.TrimSuffix(link.Path, "/"+end); !f.tree.Has(root + "/__init__.py") {
				links = append(links, markLoose(f.moduleIn(root, module, from))...)
			}
		}
	}
	return links
}

// moduleIn links a module below a root, and the packages above it.
func (f *Follower) moduleIn(root, module, from string) []Link {
	if !moduleName.MatchString(module) || strings.HasPrefix(module, "*") && (root == f.project || root == repo.Root) {
		return nil
	}
	place := path.Join(root, strings.ReplaceAll(module, ".", "/"))
	links := slices.Concat(f.fileFolderOrGlob(place+".py", from), f.fileFolderOrGlob(place+"/__init__.py", from), f.fileFolderOrGlob(place+"/__main__.py", from))
	if links == nil {
		return nil
	}
	for above := path.Dir(place); above != root && above != "."; above = path.Dir(above) {
		links = append(links, f.file(above+"/__init__.py", from)...)
	}
	return links
}

// Member links the module of a class or function, as in package.module.Class.
func (f *Follower) Member(name, from, near string) []Link {
	module := name[:max(strings.LastIndexAny(name, ".:"), 0)]
	return append(f.moduleIn(near, module, from), f.moduleIn(f.project, module, from)...)
}

// Program links what python -m runs from the folder near. A package counts whole, as its main program picks its parts by name.
func (f *Follower) Program(module, from, near string) []Link {
	links := f.module(module, from, near)
	for _, link := range links {
		if path.Base(link.Path) == "__main__.py" {
			links = append(links, f.folder(path.Dir(link.Path), from, false)...)
		}
	}
	return links
}
