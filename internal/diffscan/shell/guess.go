package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/follow"
)

// guess gives all the files that fit a partly known path.
func (w *walker) guess(name string) match {
	entries, known := w.guesses[name]
	if !known {
		entries = w.filesFitting(name)
		w.guesses[name] = entries
		w.steps += len(w.tree.Paths()) / 256
	}
	files := w.resolve(entries)
	for _, file := range files {
		w.guessed[file] = w.guessed[file] || strings.Contains(name[1:], Unknown)
	}
	return match{files: files, loose: files != nil}
}

func (r *Reader) filesFitting(name string) []string {
	folder := path.Dir(name[:strings.IndexAny(name, wildcards)] + "x")
	if !r.isRootOrProject(folder) && r.isFolder(folder) {
		return r.filesMatching(folder, "^", name, "(/|$)")
	}
	if !strings.Contains(name, Unknown) {
		if strings.Trim(path.Base(name), "*") == "" {
			return nil
		}
		return slices.DeleteFunc(r.filesMatching(folder, "^", name, "$"), func(file string) bool { return strings.HasPrefix(file, ".") })
	}
	// An unknown folder may be any, so what follows it decides.
	start := "^"
	if at := strings.LastIndex("/"+name, "/"+Unknown+"/"); at >= 0 {
		name = name[at+len(Unknown+"/"):]
		start = "(^|/)"
	}
	base := path.Base(name)
	mayExist := strings.ContainsAny(base, wildcards) || r.filesPerBaseName[base] > 0
	if !mayExist || !isDistinctive(name) {
		return nil
	}
	return r.filesMatching(".", start, name, "$")
}

// filesMatching lists the files of a folder whose paths fit a name, with expressions before and after it.
func (r *Reader) filesMatching(folder, before, name, after string) []string {
	// A substring test rules out every file for most names, which saves compiling the expression.
	longest := slices.MaxFunc(strings.Split(strings.ReplaceAll(name, Unknown, "*"), "*"), func(a, b string) int { return len(a) - len(b) })
	var files []string
	for _, file := range r.tree.Under(folder) {
		if strings.Contains(file, longest) {
			files = append(files, file)
		}
	}
	if files == nil {
		return nil
	}
	isAnything := strings.Trim(path.Base(name), wildcards) == ""
	compiled, err := regexp.Compile(before + wildcardExpressions.Replace(regexp.QuoteMeta(name)) + after)
	if err != nil {
		return nil // The name is not UTF-8, and git's paths are.
	}
	return slices.DeleteFunc(files, func(file string) bool {
		return !compiled.MatchString(file) || isAnything && follow.IsReadmeOrTestIn(folder, file)
	})
}

var wildcardExpressions = strings.NewReplacer(Unknown, ".*", `\*\*/`, "(.*/)?", `\*`, "[^/]*")

// isDistinctive reports whether a path says enough to tell a file of the repository
// from the many that a job writes under names that are partly unknown.
func isDistinctive(name string) bool {
	hasText := func(part string) bool { return strings.Trim(part, wildcards+"_-./") != "" }
	if hasText(path.Dir(name)) || !strings.ContainsAny(name, wildcards) {
		return true
	}
	isLikelyCommitted := IsScript(name) || isYAMLOrPython(name) || !strings.Contains(name, Unknown)
	return isLikelyCommitted && hasText(strings.TrimSuffix(name, path.Ext(name)))
}

// globSyntax matches the ways other than * in which one name stands for several: {a,b}, [0-9], ? and a format's %s.
var globSyntax = regexp.MustCompile(`\{[\w.,-]*}|\[[\w!^-]+]|\?|%[sd]`)

// withWildcards replaces all glob syntax in a path with *.
func withWildcards(text string) string {
	if !strings.ContainsAny(text, "{[?%") || !strings.Contains(text, "/") {
		return text
	}
	return globSyntax.ReplaceAllString(text, "*")
}
