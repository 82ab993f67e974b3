package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// scene is the repository to simulate and the pull request to open in it.
type scene struct {
	repository fake.Options
	pull       fake.NewPullRequest
	// notes tell the user how the scene was made.
	notes []string
}

var numberInSubject = regexp.MustCompile(`\(#(\d{1,9})\)$`)

func loadScene(ctx context.Context, o options) (scene, error) {
	if o == (options{PR: o.PR, Fail: o.Fail}) {
		return scene{
			repository: fake.Options{Files: examples.Base()},
			pull:       fake.NewPullRequest{Number: cmp.Or(o.PR, examples.PullRequestNumber), Head: fake.Change{Files: examples.PullRequest()}},
			notes:      []string{"The repository is examples/base, and the pull request lays examples/pull-request over it."},
		}, nil
	}
	clone, err := repo.Open(ctx, cmp.Or(o.Repo, "."))
	if err != nil {
		return scene{}, err
	}
	defer clone.Close()
	trees, err := clone.Compare(ctx, o.Base, o.Head)
	if err != nil {
		return scene{}, err
	}
	s := scene{
		repository: fake.Options{Source: cmp.Or(clone.WorkTree(), o.Repo, "."), Base: trees.Base.Commit()},
		pull:       fake.NewPullRequest{Number: o.PR, Head: fake.Change{Commit: trees.Head.Commit()}},
	}
	if address, err := url.Parse(clone.WebURL(ctx)); err == nil {
		s.repository.Repository = strings.TrimPrefix(address.Path, "/")
	}
	if m := numberInSubject.FindStringSubmatch(clone.Subject(ctx, trees.Head.Commit())); m != nil && o.PR == 0 && o.Head != "" {
		s.pull.Number, _ = strconv.Atoi(m[1]) // The pattern allows only digits.
	}
	if repo.Changed(trees.MergeBase, trees.Head) == nil {
		s.notes = append(s.notes, "The head adds nothing to the base. To replay a merged commit, give --base COMMIT^ --head COMMIT.")
	}
	committed, err := clone.Snapshot(ctx, trees.Head.Commit())
	if err != nil {
		return scene{}, err
	}
	return s, errors.Join(s.addUncommitted(committed, trees.Head), s.addWorkflow(trees.Base))
}

func (s *scene) addUncommitted(committed, working *repo.Snapshot) error {
	s.pull.Head.Files = map[string]string{}
	for _, name := range repo.Changed(committed, working) {
		entry, exists := working.Entry(name)
		if !exists {
			s.pull.Head.Remove = append(s.pull.Head.Remove, name)
		} else if entry.Kind == repo.File && entry.Size <= repo.MaxFileSize {
			content, err := working.Read(name)
			if err != nil {
				return err
			}
			s.pull.Head.Files[name] = string(content)
		}
	}
	return nil
}

// addWorkflow supplies a workflow where the clone has none, so that a sweep can be tried.
func (s *scene) addWorkflow(base *repo.Snapshot) error {
	settings, _ := repo.LoadSettings(base) // The check will tell of a fault.
	if _, exists := base.Entry(settings.WorkflowPath()); exists {
		return nil
	}
	catalog, err := matrix.Load(base, settings)
	if err != nil {
		return err
	}
	workflow := fake.Workflow(matrix.DialectNames()[catalog.Schema()])
	s.repository.Files = map[string]string{settings.WorkflowPath(): workflow}
	if _, exists := s.pull.Head.Files[settings.WorkflowPath()]; !exists && catalog.Schema() == matrix.SchemaOriginal {
		s.pull.Head.Files[settings.WorkflowPath()] = workflow // That one is dispatched on the pull request's branch.
	}
	s.notes = append(s.notes, fmt.Sprintf("The clone has no %s, so a stand-in takes its place.", settings.WorkflowPath()))
	return nil
}
