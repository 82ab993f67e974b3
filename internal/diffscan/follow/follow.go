// Package follow finds the files that a text names, and those that they name in
// turn. It goes by the words of a file and not by what would run, so it serves
// where no shell can be followed: for recipes, Python and workflow steps.
package follow

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/repo"
)

// Link is how a file is reached.
type Link struct {
	Path string
	// From is the file that names it, or "".
	From string
	// Loose means that the file is only possibly used: it is in a folder that is named, or fits a partly known name.
	Loose bool
}

// Reach has a link for each file that is reached, by its path.
type Reach map[string]Link

// Has reports whether a file is reached.
func (r Reach) Has(name string) bool {
	_, reached := r[name]
	return reached
}

// Via lists the files that lead to a file, from the start of the chain.
func (r Reach) Via(name string) []string {
	var chain []string
	for from := r[name].From; from != "" && !slices.Contains(chain, from); from = r[from].From {
		chain = append(chain, from)
	}
	slices.Reverse(chain)
	return chain
}

// Paths lists the files in sorted order.
func (r Reach) Paths() []string { return slices.Sorted(maps.Keys(r)) }

// Follower reads one snapshot. It is not safe for concurrent use.
type Follower struct {
	tree *repo.Snapshot
	// project is the folder that jobs start in, and setup the one that they see as /configs.
	project, setup string
	skip           func(name string) bool
	named          map[string][]Link
	byBaseName     map[string][]string
	err            error
}

// New makes a follower that never reaches the files that skip reports.
func New(tree *repo.Snapshot, project, setup string, skip func(name string) bool) *Follower {
	f := &Follower{tree: tree, project: project, setup: setup, skip: skip, named: map[string][]Link{}, byBaseName: map[string][]string{}}
	for _, name := range tree.Paths() {
		f.byBaseName[path.Base(name)] = append(f.byBaseName[path.Base(name)], name)
	}
	return f
}

// Err is the first failure to fetch a file.
func (f *Follower) Err() error { return f.err }

// Reach follows links transitively. A file is loose only if every path to it is.
func (f *Follower) Reach(start []Link) Reach {
	reach := Reach{}
	queue := slices.Clone(start)
	for i := 0; i < len(queue); i++ {
		link := queue[i]
		known, seen := reach[link.Path]
		if f.skip(link.Path) || seen && (link.Loose || !known.Loose) {
			continue
		}
		reach[link.Path] = link
		for _, next := range f.NamedBy(link.Path) {
			next.Loose = next.Loose || link.Loose
			queue = append(queue, next)
		}
	}
	return reach
}

// NamedBy lists the files that a file names, each once.
func (f *Follower) NamedBy(name string) []Link {
	links, known := f.named[name]
	if known || f.skip(name) {
		return links
	}
	at := map[string]int{}
	for _, link := range f.read(name) {
		i, seen := at[link.Path]
		switch {
		case seen:
			links[i].Loose = links[i].Loose && link.Loose
		case !readme.MatchString(path.Base(link.Path)):
			at[link.Path] = len(links)
			links = append(links, link)
		}
	}
	f.named[name] = links
	return links
}

func (f *Follower) read(name string) []Link {
	entry, _ := f.tree.Entry(name)
	if entry.Kind == repo.Symlink {
		return f.linkTargets(name)
	}
	if entry.Kind == repo.Submodule || !mayNameFiles(name, entry.Size) {
		return nil
	}
	content, err := f.tree.Read(name)
	if f.failed(err) || bytes.IndexByte(content, 0) >= 0 {
		return nil
	}
	first, _, _ := bytes.Cut(content, []byte("\n"))
	hasPythonShebang := bytes.HasPrefix(first, []byte("#!")) && bytes.Contains(first, []byte("python"))
	if path.Ext(name) == ".py" || hasPythonShebang {
		return f.inPython(name, string(content))
	}
	var code strings.Builder
	for line := range strings.Lines(string(content)) {
		if text := strings.TrimSpace(line); !strings.HasPrefix(text, "#") || strings.HasPrefix(text, "#include") {
			code.WriteString(line)
		}
	}
	return f.inText(code.String(), name, path.Dir(name))
}

// linkTargets is the file that a symlink stands for, or all in its folder.
func (f *Follower) linkTargets(name string) []Link {
	target, err := f.tree.LinkTarget(name)
	if f.failed(err) {
		return nil
	}
	if f.tree.Has(target) {
		return []Link{{Path: target, From: name}}
	}
	return f.folder(target, name, true)
}

// A larger table is taken for a dataset, and not a list of files.
const maxListSize = 256 << 10

// mayNameFiles is false for data files, whose words may look like paths but are not.
func mayNameFiles(name string, size int64) bool {
	switch path.Ext(name) {
	case ".md", ".patch", ".diff", ".lock", ".jinja", ".png", ".jpg", ".mp4":
		return false
	case ".jsonl", ".csv":
		return size <= maxListSize
	}
	return true
}

// failed reports whether err is set, and stores it if the file could not be fetched.
func (f *Follower) failed(err error) bool {
	if repo.IsSourceError(err) && f.err == nil {
		f.err = err
	}
	return err != nil
}

// FileOrFolder links a file, or all that is in a folder.
func (f *Follower) FileOrFolder(name, from string) []Link {
	if f.tree.Has(name) {
		return []Link{{Path: name, From: from}}
	}
	return f.folder(name, from, false)
}

func (f *Follower) folder(name, from string, loose bool) []Link {
	if name == repo.Root || name == f.project {
		return nil // Naming the whole workspace reaches no particular file.
	}
	var links []Link
	for _, file := range f.tree.Under(name) {
		if !IsReadmeOrTestIn(name, file) {
			links = append(links, Link{Path: file, From: from, Loose: loose})
		}
	}
	return links
}

// toolingFile matches files for people and developer tools, and the hidden folders with those tools' settings.
var toolingFile = regexp.MustCompile(`^\.[^/]+/|(^|/)(LICENSE[^/]*|NOTICE|CODEOWNERS|pytest\.ini|\.(gitignore|editorconfig|mailmap|pre-commit-config\.yaml))$`)

// IsDocTestOrTooling reports whether a file is documentation, a test or tooling. Such a file counts only if a job reaches it.
func IsDocTestOrTooling(name string) bool {
	return path.Ext(name) == ".md" || isReadmeOrTest(name) || isIn("tests", name) || isIn("docs", name) || toolingFile.MatchString(name)
}

// readme matches README.md and the like. Other Markdown in a folder that a job uses may be a prompt.
var readme = regexp.MustCompile(`^(README|CHANGELOG|CONTRIBUTING|LICENSE)[\w.-]*\.md$`)

// IsReadmeOrTestIn is isReadmeOrTest for the part of a path below a folder.
func IsReadmeOrTestIn(folder, name string) bool {
	return isReadmeOrTest(strings.TrimPrefix(name, folder+"/"))
}

// isReadmeOrTest picks the files that a job does not use even if it uses their folder. Data among tests or docs may be used.
func isReadmeOrTest(name string) bool {
	base := path.Base(name)
	isTest := strings.HasPrefix(base, "test_") || base == "conftest.py" || isIn("tests", name)
	return readme.MatchString(base) || path.Ext(base) == ".py" && isTest
}

func isIn(folder, name string) bool {
	return slices.Contains(strings.Split(path.Dir(name), "/"), folder)
}
