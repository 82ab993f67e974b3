package repo

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// Root is the folder of a project that fills its repository.
const Root = "."

// Project is where one commit keeps its benchmarks. Its paths are from the repository's root.
type Project struct {
	Folder string
	// Masters are the master config files. With none, there is no project.
	Masters []string
	// Runners and Generator are "" where there is no such file. The changelog need not exist yet.
	Runners, Generator, Changelog string
}

// FindProject finds the folder whose master configs count. An error means that
// a file could not be fetched.
func FindProject(tree *Snapshot, settings Settings) (Project, error) {
	project, err := findProject(tree, settings)
	if err != nil || project.Masters != nil {
		return project, err
	}
	// The default branch's settings cannot know where a commit from before or
	// after a move keeps its configs. That commit's own settings can.
	own, err := LoadSettings(tree)
	if IsSourceError(err) {
		return project, err
	}
	if err != nil {
		return project, nil //nolint:nilerr // The check reports invalid settings.
	}
	settings.Project = own.Project
	settings.Configs = own.Configs
	settings.Runners = own.Runners
	moved, err := findProject(tree, settings)
	if moved.Masters == nil {
		return project, err
	}
	return moved, err
}

func findProject(tree *Snapshot, settings Settings) (Project, error) {
	if settings.Project != "" {
		return ProjectAt(tree, string(settings.Project), settings), nil
	}
	var candidates []Project
	for _, folder := range foldersWith(tree.paths, settings.Configs) {
		project := ProjectAt(tree, folder, settings)
		// Other software has files such as configs/redis-master.yaml too.
		if folder == Root || project.Runners != "" || tree.Has(project.Changelog) {
			candidates = append(candidates, project)
		}
	}
	switch len(candidates) {
	case 0:
		return ProjectAt(tree, Root, settings), nil
	case 1:
		return candidates[0], nil
	}
	workflow, err := tree.Read(settings.WorkflowPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrTooLarge) {
		return Project{}, err
	}
	return slices.MaxFunc(candidates, func(a, b Project) int {
		return cmp.Or(a.score(tree, string(workflow))-b.score(tree, string(workflow)), depth(b.Folder)-depth(a.Folder))
	}), nil
}

// ProjectAt is the project in a given folder.
func ProjectAt(tree Tree, folder string, settings Settings) Project {
	p := Project{Folder: folder}
	p.Masters = p.Find(tree, settings.Configs)
	p.Runners = p.First(tree, settings.Runners)
	p.Generator = p.First(tree, settings.Generator)
	p.Changelog = p.Path(string(settings.Changelog))
	if tree.Find([]Pattern{literal(p.Changelog)}) == nil && tree.Find([]Pattern{settings.Changelog}) != nil {
		p.Changelog = string(settings.Changelog)
	}
	return p
}

// foldersWith lists, in sorted order, the folders from which a pattern matches one of the names.
func foldersWith(names []string, patterns []Pattern) []string {
	folders := map[string]bool{}
	for _, name := range names {
		if folder, found := FolderOf(name, patterns); found {
			folders[folder] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// FolderOf finds the highest folder from which a pattern matches a file.
func FolderOf(name string, patterns []Pattern) (folder string, found bool) {
	for _, pattern := range patterns {
		if fits, _ := path.Match(path.Base(string(pattern)), path.Base(name)); !fits {
			continue
		}
		parts := strings.Split(name, "/")
		above := len(parts) - depth(string(pattern))
		if above < 0 {
			continue
		}
		fits, _ := path.Match(string(pattern), path.Join(parts[above:]...))
		from := path.Join(Root, path.Join(parts[:above]...))
		if fits && (!found || above < depth(folder)) {
			folder, found = from, true
		}
	}
	return folder, found
}

func depth(name string) int {
	if name == Root {
		return 0
	}
	return strings.Count(name, "/") + 1
}

// score scores how likely a folder is to be the project. A workflow that changes
// into the folder outweighs all other signs.
func (p Project) score(tree *Snapshot, workflow string) int {
	weight := 0
	for _, name := range []string{p.Runners, p.Changelog} {
		if tree.Has(name) && p.Contains(name) {
			weight++
		}
	}
	if p.Runners != "" && p.isWorkingDirOf(workflow) {
		weight += 3
	}
	return weight
}

func (p Project) isWorkingDirOf(workflow string) bool {
	words := strings.Fields(strings.NewReplacer(`"`, " ", "'", " ", ";", " ", "${{ github.workspace }}", "").Replace(workflow))
	for i := 1; i < len(words) && p.Folder != Root; i++ {
		enters := words[i-1] == "cd" || words[i-1] == "working-directory:"
		if enters && strings.HasSuffix("/"+strings.TrimSuffix(words[i], "/"), "/"+p.Folder) {
			return true
		}
	}
	return false
}

// Path turns a path from the project into one from the repository's root.
func (p Project) Path(name string) string { return path.Join(p.Folder, name) }

// Relative turns a path from the repository's root into one from the project.
func (p Project) Relative(name string) string { return strings.TrimPrefix(name, p.Folder+"/") }

// Contains reports whether a path lies in the project's folder.
func (p Project) Contains(name string) bool {
	return p.Folder == Root || strings.HasPrefix(name, p.Folder+"/")
}

// Patterns returns each pattern relative to the project, and then as written.
func (p Project) Patterns(patterns []Pattern) []Pattern {
	if p.Folder == Root {
		return patterns
	}
	var both []Pattern
	for _, pattern := range patterns {
		both = append(both, Pattern(path.Join(string(literal(p.Folder)), string(pattern))))
	}
	return append(both, patterns...)
}

// Apply returns settings in which the changelog, watched folders and rules are resolved against the project's folder.
func (p Project) Apply(settings Settings) Settings {
	settings.Changelog = Pattern(p.Changelog)
	settings.Scripts.Watch = p.Patterns(settings.Scripts.Watch)
	settings.Scripts.Ignore = p.Patterns(settings.Scripts.Ignore)
	settings.Scripts.Rules = slices.Clone(settings.Scripts.Rules)
	for i, rule := range settings.Scripts.Rules {
		settings.Scripts.Rules[i].Paths = p.Patterns(rule.Paths)
	}
	return settings
}

// Find lists the project's files that the patterns match.
func (p Project) Find(tree Tree, patterns []Pattern) []string {
	var found []string
	for _, name := range tree.Find(p.Patterns(patterns)) {
		if p.Contains(name) {
			found = append(found, name)
		}
	}
	return found
}

// First is the first file that Find lists, or "".
func (p Project) First(tree Tree, patterns []Pattern) string {
	if found := p.Find(tree, patterns); found != nil {
		return found[0]
	}
	return ""
}

var wildcards = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

// literal is the pattern that matches one name.
func literal(name string) Pattern { return Pattern(wildcards.Replace(name)) }

// IsStrayMaster reports whether a file looks like a master config, but is not one of the project's.
func (p Project) IsStrayMaster(name string, patterns []Pattern) bool {
	if slices.Contains(p.Masters, name) {
		return false
	}
	if _, found := FolderOf(name, patterns); found {
		return true
	}
	return !p.Contains(name) && slices.ContainsFunc(patterns, func(pattern Pattern) bool {
		base := path.Base(string(pattern))
		fits, _ := path.Match(base, path.Base(name))
		return fits && !strings.HasPrefix(base, "*.")
	})
}
