package main

import (
	"context"
	"fmt"
	"path"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/report"
)

type explainCommand struct {
	Clone cloneFlags `embed:""`
	Name  string     `arg:"" name:"key-or-path" help:"A config key, or a file or folder from the repository's root."`
}

func (c explainCommand) Run(ctx context.Context, term console) error {
	runBriefly()
	clone, err := repo.Open(ctx, c.Clone.Repo)
	if err != nil {
		return err
	}
	defer clone.Close()
	tree, err := clone.Head(ctx, c.Clone.Head)
	if err != nil {
		return err
	}
	settings, err := repo.LoadSettings(tree)
	if err != nil {
		return err
	}
	all, err := diffscan.Explain(tree, settings)
	if err != nil {
		return err
	}

	links, notKey := all.FilesOf(c.Name)
	other, none := func(l diffscan.Link) string { return l.Path }, "%s reaches no file: its runner has no launcher here.\n"
	if notKey != nil {
		links = all.KeysOf(c.Name)
		other = func(l diffscan.Link) string { return l.Key }
		none = "No key reaches %s.\n"
		if _, isFile := tree.Entry(path.Clean(c.Name)); links == nil && !isFile && len(tree.Under(path.Clean(c.Name))) == 0 {
			return refuseName(tree, settings, c.Name, notKey)
		}
	}
	switch {
	case c.Clone.wantsJSON():
		err = term.printJSON(explainJSON(links))
	case links == nil:
		_, err = fmt.Fprintf(term.out, none, report.Printable(c.Name))
	default:
		_, err = fmt.Fprint(term.out, report.LinksText(links, other))
	}
	return err
}

// refuseName explains a name that is neither a key nor a path.
func refuseName(tree *repo.Snapshot, settings repo.Settings, name string, notKey error) error {
	project, err := repo.FindProject(tree, settings)
	if err != nil {
		return err
	}
	err = plan.RefuseRemovedKey(tree, project.Changelog, name)
	if repo.IsSourceError(err) {
		return err
	}
	if err != nil {
		return refusedError{err}
	}
	return refusedError{fmt.Errorf("there is no such path, and it is an %w", notKey)}
}
