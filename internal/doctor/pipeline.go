package doctor

import (
	"context"
	"fmt"

	"sweepbot/internal/apierror"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/repo"
)

// connectGitLab reads the operator's settings as the server does. It adds no
// section where there is no GitLab, which only a repository that names a project needs.
func (e *examination) connectGitLab(getenv func(name string) string) {
	settings, err := gitlab.SettingsFromEnv(getenv)
	if err == nil {
		e.gitLab, err = gitlab.New(settings)
	}
	if err != nil {
		e.begin("GitLab", Finding{Failure, err.Error() + ".", "Correct that, or bot serve will not start."})
	} else if settings.Enabled() {
		e.begin("GitLab", pass("The settings for %s are complete.", settings.URL))
	}
}

// examinePipeline finds whether /sweep disagg could reach a repository's project.
// Only starting a pipeline would show that the token may do that too.
func examinePipeline(ctx context.Context, client *gitlab.Client, repository string, path repo.ProjectPath) Finding {
	const again = "Give bot doctor the variables of bot serve, and restart that after a change to them."
	project, err := client.Project(repository, string(path))
	if err != nil {
		return Finding{Failure, "/sweep disagg is refused: " + err.Error() + ".", again}
	}
	switch err := project.Probe(ctx); {
	case err == nil:
		return pass("It may start the GitLab project %s, which the access token can read.", path)
	case apierror.Of(err).Status != 0:
		return Finding{Failure, fmt.Sprintf("The project %s cannot be read: %s.", path, apierror.Describe(err)), again}
	default:
		return Finding{Failure, fmt.Sprintf("The project %s cannot be read: %v.", path, err), "See that SWEEPBOT_GITLAB_URL is GitLab's address and can be reached from here."}
	}
}
