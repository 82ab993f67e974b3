// Package backend is the one place where backends are registered.
package backend

import (
	"sweepbot/internal/backend/actions"
	"sweepbot/internal/backend/gitlabci"
	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/reconcile"
)

// All returns the backends of one repository.
func All(repo *github.Repo, lab *gitlab.Client) reconcile.Backends {
	var name string
	if repo != nil {
		name = repo.FullName()
	}
	return reconcile.Backends{
		actions.Name:  actions.New(repo),
		gitlabci.Name: gitlabci.New(lab, name),
	}
}

// Offline returns backends that can only plan and describe, for use without a server.
func Offline() reconcile.Backends { return All(nil, nil) }
