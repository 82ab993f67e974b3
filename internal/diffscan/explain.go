package diffscan

import (
	"path"
	"slices"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Link says that a key reaches a file.
type Link struct {
	Key, Path string
	// Via is the chain of files that leads there, starting at a launcher. It is
	// empty for a launcher, and for a file that a rule of the settings names.
	Via []string
	// Own means that a change to the file is direct. To any other it is
	// advisory, except for an image tag and the key's block of a YAML file.
	Own bool
	// Missing means that the file is a script that is run but does not exist.
	Missing bool
}

// Links are all the links of one snapshot, in the order of its keys.
type Links struct {
	all     []Link
	tree    *repo.Snapshot
	catalog *matrix.Catalog
}

// Explain finds the files that each key of a snapshot reaches. An error means
// that a file could not be fetched.
func Explain(tree *repo.Snapshot, settings repo.Settings) (*Links, error) {
	generator, err := matrix.LoadGenerator(tree, settings)
	if err != nil {
		return nil, err
	}
	settings = generator.Project.Apply(settings)
	s, err := newJobWalker(tree, generator, settings, nil)
	if err != nil {
		return nil, err
	}
	runs, err := s.walkConfigs(generator.Configs, onlyFiles)
	if err != nil {
		return nil, err
	}
	owners, links := ownership{}, &Links{tree: tree, catalog: generator.Catalog}
	owners.add(hasSeveralModels(generator.Catalog), runs...)
	byKey, err := recipeLinks(tree, generator, settings)
	if err != nil {
		return nil, err
	}
	for _, r := range runs {
		key := r.batch.config().Key
		byKey[key] = append(byKey[key], walkedLinks(r, owners)...)
	}
	for _, key := range generator.Keys() {
		all := slices.Concat(byKey[key], pathRuleLinks(tree, settings.Scripts.Rules, key))
		for _, same := range matrix.GroupBy(all, func(link Link) string { return link.Path }) {
			link := same[max(slices.IndexFunc(same, func(link Link) bool { return link.Own }), 0)]
			link.Key = key
			links.all = append(links.all, link)
		}
	}
	return links, nil
}

func walkedLinks(r batchReach, owners ownership) (links []Link) {
	for _, reach := range r.reaches {
		for _, file := range reach.Files {
			links = append(links, Link{Path: file.Path, Via: file.Via(), Own: owners.owns(file)})
		}
		if script := missingScript(reach); script != nil {
			links = append(links, missingLink(script))
		}
	}
	return links
}

// recipeLinks gives, for each key, the links that come from its recipes.
func recipeLinks(tree *repo.Snapshot, generator matrix.Generator, settings repo.Settings) (map[string][]Link, error) {
	byKey := map[string][]Link{}
	if !usesRecipes(generator) {
		return byKey, nil
	}
	resolver := newRecipes(generator, tree)
	s, err := newRecipeWalker(resolver, settings, resolvedFiles(resolver))
	if err != nil {
		return nil, err
	}
	var users []userVersions
	owners := newOwnersByModel()
	for _, config := range generator.Configs {
		for _, u := range s.usersOf(config) {
			env := s.environmentOf(config.Runner, s.jobsOf(u))
			owners.addUser(s, u, env, slices.Concat(s.namedBy(u).Paths(), env.files.Paths()))
			users = append(users, userVersions{recipeUser: u, after: env})
		}
	}
	for _, u := range users {
		byKey[u.config.Key] = append(byKey[u.config.Key], s.linksOf(u, owners)...)
	}
	return byKey, s.fetchError()
}

func (s *recipeWalker) linksOf(u userVersions, owners ownersByModel) []Link {
	var links []Link
	files := u.opaque.Recipes
	if u.row != nil {
		files = s.RecipeFiles(u.row)
	}
	for _, name := range files {
		isNeeded := u.row != nil && name == u.row.Recipe.Path
		if exists := s.tree.Has(name); exists || isNeeded {
			links = append(links, Link{Path: name, Own: true, Missing: !exists})
		}
	}
	for _, reach := range []follow.Reach{s.namedBy(u.recipeUser), u.after.files} {
		for _, name := range reach.Paths() {
			links = append(links, Link{Path: name, Via: reach.Via(name), Own: owners.owns(u.config.ModelPrefix, name)})
		}
	}
	for _, setting := range u.after.all() {
		links = append(links, Link{Path: setting.Path})
	}
	return links
}

func missingLink(script *shell.File) Link {
	return Link{Path: script.Path, Via: script.Via(), Own: true, Missing: true}
}

func pathRuleLinks(tree *repo.Snapshot, rules []repo.PathRule, key string) (links []Link) {
	for _, rule := range rules {
		if !covers(rule.Keys, key) {
			continue
		}
		for _, name := range tree.Paths() {
			if covers(rule.Paths, name) {
				links = append(links, Link{Path: name, Own: !rule.Advisory})
			}
		}
	}
	return links
}

// FilesOf lists the files that a key reaches. For a name that is no key, the
// error is a *words.UnknownError.
func (l *Links) FilesOf(key string) ([]Link, error) {
	if l.catalog.Config(key) == nil {
		return nil, &words.UnknownError{What: "config key", Name: key, Valid: l.catalog.Keys()}
	}
	return l.where(func(link Link) bool { return link.Key == key }), nil
}

// KeysOf lists the links to a file, to what a symlink stands for, or to the files in a folder.
func (l *Links) KeysOf(name string) []Link {
	name = path.Clean(name)
	if file, err := l.tree.Resolve(name); err == nil {
		name = file
	}
	inside := l.tree.Under(name)
	return l.where(func(link Link) bool {
		_, isInside := slices.BinarySearch(inside, link.Path)
		return link.Path == name || isInside
	})
}

func (l *Links) where(keep func(Link) bool) (links []Link) {
	for _, link := range l.all {
		if keep(link) {
			links = append(links, link)
		}
	}
	return links
}
