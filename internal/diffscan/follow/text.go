package follow

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/repo"
)

// Past this length a word is no path.
const maxNameLength = 1024

// placeholder is a part of a name that is filled in when the job runs.
var placeholder = regexp.MustCompile(`\$\{\{[^{}]*}}|\$\{[^{}]*}|\$\([^()]*\)|\$\w+|\{\w*}`)

func splitWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n`=,:;()[]{}<>|&@\\", r) })
}

// InValue lists the files that a value of a recipe or a cluster's record names.
// The value stands in the file from.
func (f *Follower) InValue(value, from string) []Link { return f.inText(value, from, f.setup) }

// InCommand lists the files that a command names. The command starts in the project's folder.
func (f *Follower) InCommand(command, from string) []Link { return f.inText(command, from, f.project) }

// SetupScript finds a script by the bare name that a recipe gives it.
func (f *Follower) SetupScript(name, from string) []Link {
	for _, folder := range []string{f.setup, path.Join(f.setup, "patches")} {
		if links := f.file(path.Join(folder, name), from); links != nil {
			return links
		}
	}
	return nil
}

// inText looks for names from the folder near, and wherever else jobs look.
func (f *Follower) inText(text, from, near string) []Link {
	// A name can stand inside a placeholder, as a default, or have one as a part.
	spaced := strings.NewReplacer(`"`, " ", "'", " ", ":-", " ").Replace(text)
	joined := strings.NewReplacer(`"`, "", "'", "").Replace(placeholder.ReplaceAllString(text, "*"))
	var links []Link
	seen := map[string]bool{}
	for _, words := range [][]string{splitWords(joined), splitWords(spaced)} {
		for i, word := range words {
			if i > 0 && words[i-1] == "-m" {
				links = append(links, f.Program(word, from, near)...)
			}
			if i > 0 && words[i-1] == "!function" {
				links = append(links, f.Member(word, from, near)...)
			}
			if near != f.setup {
				links = append(links, f.defaultsOf(word, from, near)...)
			}
			if !seen[word] && len(word) <= maxNameLength && !strings.Contains(word, "$") {
				seen[word] = true
				links = append(links, f.locate(word, from, near)...)
			}
		}
	}
	return links
}

func (f *Follower) defaultsOf(program, from, near string) []Link {
	var links []Link
	for _, name := range DefaultFiles(program) {
		links = append(links, f.file(path.Join(near, name), from)...)
		links = append(links, f.file(path.Join(f.project, name), from)...)
	}
	return links
}

// locate finds what a word stands for. How the project is mounted is not known,
// so the start of an absolute name is dropped until the rest is found.
func (f *Follower) locate(word, from, near string) []Link {
	if !strings.ContainsAny(word, "./") && f.byBaseName[word] != nil {
		return f.file(path.Join(near, word), from)
	}
	if !strings.ContainsAny(word, "./") || strings.HasPrefix(word, "//") || strings.Trim(word, "./*") == "" {
		return nil
	}
	places := []string{near, f.project, repo.Root, path.Dir(from)}
	parts := strings.Split(strings.Trim(word, "/"), "/")
	isAbsolute := path.IsAbs(word)
	if isAbsolute && parts[0] == "configs" {
		if links := f.fileFolderOrGlob(path.Join(f.setup, path.Join(parts[1:]...)), from); links != nil {
			return links
		}
	}
	if len(parts) == 1 && (isAbsolute || !strings.HasSuffix(word, "/")) {
		return f.bareName(parts[0], from, append(places, f.setup))
	}
	for dropped := range parts {
		rest := path.Join(parts[dropped:]...)
		if parts[dropped] == "*" {
			continue
		}
		// Only a start that stands for the workspace can be followed by a folder or a pattern.
		followsWorkspace := dropped == 1 && (parts[0] == "*" || strings.HasSuffix(parts[0], "workspace"))
		isAnchored := dropped == 0 && !isAbsolute || followsWorkspace
		for _, place := range places {
			links := f.file(path.Join(place, rest), from)
			if links == nil && isAnchored {
				links = f.fileFolderOrGlob(path.Join(place, rest), from)
			}
			if links != nil {
				return links
			}
		}
	}
	if last := parts[len(parts)-1]; strings.Contains(path.Dir(word), "*") || IsProgram(last) {
		return f.endingIn(last, from)
	}
	return nil
}

// IsProgram reports whether a file is a script or Python, which are committed and seldom written by a job.
func IsProgram(name string) bool { return slices.Contains([]string{".sh", ".py"}, path.Ext(name)) }

// endingIn links the files in any folder whose path has this suffix. If there are several, they are loose.
func (f *Follower) endingIn(end, from string) []Link {
	var links []Link
	for _, file := range f.byBaseName[path.Base(end)] {
		if strings.HasSuffix(file, "/"+end) && !isReadmeOrTest(file) {
			links = append(links, Link{Path: file, From: from})
		}
	}
	for i := range links {
		links[i].Loose = len(links) > 1
	}
	return links
}

func (f *Follower) bareName(name, from string, places []string) []Link {
	if strings.Contains(name, "*") {
		if strings.HasPrefix(name, "*.") && places[0] == f.setup {
			return nil // In a recipe, that is the job's output.
		}
		return f.fileFolderOrGlob(path.Join(places[0], name), from)
	}
	for _, place := range places {
		if links := f.file(path.Join(place, name), from); links != nil {
			return links
		}
	}
	if places[0] == f.setup && !IsProgram(name) {
		return nil // A recipe gives the full path of its other files.
	}
	return f.endingIn(name, from)
}

// file links a file, or the submodule or symlink that it lies behind.
func (f *Follower) file(name, from string) []Link {
	for above := name; above != "." && above != ".." && above != "/"; above = path.Dir(above) {
		entry, exists := f.tree.Entry(above)
		if exists && (above == name || entry.Kind != repo.File) {
			return []Link{{Path: above, From: from}}
		}
	}
	return nil
}

// fileFolderOrGlob links a file, a folder, or whatever fits a pattern.
func (f *Follower) fileFolderOrGlob(name, from string) []Link {
	start, _, isPattern := strings.Cut(name, "*")
	if !isPattern {
		return append(f.file(name, from), f.folder(name, from, true)...)
	}
	folder := path.Dir(start + "x")
	if base := path.Base(name); strings.Trim(base, "*._-") == "" && (folder == f.project || folder == repo.Root) {
		return nil
	}
	var links []Link
	for _, file := range f.tree.Under(folder) {
		if !strings.HasPrefix(file, start) || !repo.Pattern(name).Covers(file) {
			continue
		}
		isHidden := start == "" && strings.HasPrefix(file, ".")
		if !isHidden && !IsReadmeOrTestIn(folder, file) {
			links = append(links, Link{Path: file, From: from, Loose: true})
		}
	}
	return links
}
