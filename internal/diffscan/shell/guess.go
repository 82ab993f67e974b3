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
		entries = w.fitting(name)
		w.guesses[name] = entries
		w.steps += len(w.tree.Paths()) / 256
	}
	if strings.Contains(name, Unknown) && slices.ContainsFunc(entries, func(file string) bool { return w.changed[file] || IsScript(file) }) {
		w.reach.Guessed = true
	}
	files := w.resolve(entries)
	return match{files: files, loose: files != nil}
}

func (r *Reader) fitting(name string) []string {
	folder := path.Dir(name[:strings.IndexAny(name, wildcards)] + "x")
	if !r.isTop(folder) && r.isFolder(folder) {
		return r.matching(folder, "^"+expression(name)+"(/|$)")
	}
	if !strings.Contains(name, Unknown) {
		if strings.Trim(path.Base(name), "*") == "" {
			return nil
		}
		return r.matching(folder, "^"+expression(name)+"$")
	}
	// An unknown folder may be any, so what follows it decides.
	if at := strings.LastIndex(path.Dir(name), Unknown); at >= 0 {
		_, name, _ = strings.Cut(name[at:], "/")
	} else if !r.isTop(folder) {
		return nil
	}
	if !isDistinctive(name) {
		return nil
	}
	return r.matching(".", "(^|/)"+expression(name)+"$")
}

// matching lists the files of a folder whose paths fit an expression.
func (r *Reader) matching(folder, expr string) []string {
	compiled, err := regexp.Compile(expr)
	if err != nil {
		return nil // The name is not UTF-8, and git's paths are.
	}
	var files []string
	for _, name := range r.tree.Under(folder) {
		if compiled.MatchString(name) && !follow.IsAsideIn(folder, name) {
			files = append(files, name)
		}
	}
	return files
}

var wildcardExpressions = strings.NewReplacer(Unknown, ".*", `\*`, "[^/]*")

func expression(name string) string { return wildcardExpressions.Replace(regexp.QuoteMeta(name)) }

// isDistinctive reports whether the end of a path says more of a file than its
// kind. A job writes many a file of an unknown name, which is none of the repository.
func isDistinctive(name string) bool {
	if strings.Contains(name, "/") {
		return true
	}
	stem := strings.TrimSuffix(name, path.Ext(name))
	return strings.TrimRight(name, wildcards) == name && strings.Trim(stem, wildcards+"_-.") != ""
}

// choices are the ways other than * to let one name stand for several: {a,b}, [0-9], ? and a format's %s.
var choices = regexp.MustCompile(`\{[\w.,-]*}|\[[\w!^-]+]|\?|%[sd]`)

// withWildcards writes the choices in a path as *.
func withWildcards(text string) string {
	if !strings.ContainsAny(text, "{[?%") || !strings.Contains(text, "/") {
		return text
	}
	return choices.ReplaceAllString(text, "*")
}
