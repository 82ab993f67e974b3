package follow

import (
	"path"
	"regexp"
	"strings"

	"sweepbot/internal/repo"
)

var (
	plainImport = regexp.MustCompile(`(?m)^[ \t]*import[ \t]+([\w., \t]+)`)
	fromImport  = regexp.MustCompile(`(?m)^[ \t]*from[ \t]+(\.*)([\w.]*)[ \t]+import[ \t]*(\([^)]*\)|.*)`)
	moduleName  = regexp.MustCompile(`^\w+(\.\w+)*$`)
	identifier  = regexp.MustCompile(`\w+`)
	// joinedParts stands between the parts of a path, as in root / "data" / "a.json".
	joinedParts = regexp.MustCompile(`["']\s*/\s*["']`)
	// oneWord is a string that could be a module or a path.
	oneWord = regexp.MustCompile(`["']([\w.-]*[./][\w./-]+)["']`)
)

// inPython lists what a program imports, and the modules and files that its strings name.
func (f *Follower) inPython(name, source string) []Link {
	source = strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(source)
	near := path.Dir(name)
	var links []Link
	for _, m := range plainImport.FindAllStringSubmatch(source, -1) {
		for item := range strings.SplitSeq(m[1], ",") {
			module, _, _ := strings.Cut(strings.TrimSpace(item), " ")
			links = append(links, f.module(module, name, f.project, near, repo.Root)...)
		}
	}
	for _, m := range fromImport.FindAllStringSubmatch(source, -1) {
		roots := []string{f.project, near, repo.Root}
		if dots := len(m[1]); dots > 0 {
			roots = []string{path.Join(near, strings.Repeat("../", dots-1))}
			links = append(links, f.file(path.Join(roots[0], "__init__.py"), name)...)
		}
		links = append(links, f.module(m[2], name, roots...)...)
		for _, item := range identifier.FindAllString(m[3], -1) {
			links = append(links, f.module(strings.TrimPrefix(m[2]+"."+item, "."), name, roots...)...)
		}
	}
	for _, m := range oneWord.FindAllStringSubmatch(joinedParts.ReplaceAllString(source, "/"), -1) {
		for _, link := range f.inString(m[1], name) {
			link.Loose = true
			links = append(links, link)
		}
	}
	return links
}

func (f *Follower) inString(text, from string) []Link {
	for _, place := range []string{path.Dir(from), f.project, repo.Root} {
		if links := f.file(path.Join(place, text), from); links != nil {
			return links
		}
	}
	return f.module(text, from, f.project)
}

// module links a module and the packages above it, from the first root that has it.
func (f *Follower) module(module, from string, roots ...string) []Link {
	if !moduleName.MatchString(module) {
		return nil
	}
	for _, root := range roots {
		place := path.Join(root, strings.ReplaceAll(module, ".", "/"))
		links := append(f.file(place+".py", from), f.file(place+"/__init__.py", from)...)
		if links == nil {
			continue
		}
		for above := path.Dir(place); above != root && above != "."; above = path.Dir(above) {
			links = append(links, f.file(above+"/__init__.py", from)...)
		}
		return links
	}
	return nil
}

// program links what python -m runs. A package counts whole, as its main program picks its parts by name.
func (f *Follower) program(module, from, near string) []Link {
	links := f.module(module, from, f.project, near)
	for _, root := range []string{f.project, near} {
		if place := path.Join(root, strings.ReplaceAll(module, ".", "/")); f.tree.Has(place + "/__main__.py") {
			return append(links, f.folder(place, from, false)...)
		}
	}
	return links
}
