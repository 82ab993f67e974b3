package doctor

import (
	"context"
	"errors"
	"os"

	"sweepbot/internal/apierror"
	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/repo"
	"sweepbot/internal/setup"
	"sweepbot/internal/store"
)

// Examine reads the database, GitLab's variables, the App and each repository
// that it serves, and judges them. It changes nothing.
func Examine(ctx context.Context, id setup.Identity, database string, getenv func(name string) string) Report {
	db, err := store.OpenCurrent(ctx, database)
	if err == nil {
		defer db.Close()
	}
	e := examination{id: id, db: db}
	e.begin("Database", judgeDatabase(db, err))
	e.connectGitLab(getenv)
	if registration, ok := e.credentials(ctx); ok {
		e.registration(ctx, registration)
		e.installations(ctx, registration)
	}
	return e.report
}

func judgeDatabase(db *store.Store, err error) Finding {
	switch {
	case errors.Is(err, store.ErrEmpty):
		return Finding{Warning, err.Error(), "Start bot serve, which sets it up, or name the server's with --database."}
	case errors.Is(err, store.ErrOutdated):
		return Finding{Warning, err.Error(), "Start this release's bot serve, which migrates it."}
	case err != nil:
		return Finding{Failure, err.Error(), "Fix that, or correct --database."}
	}
	return pass("%s answers, and is in this release's format.", db)
}

type examination struct {
	id setup.Identity
	// db is nil where the database cannot be read.
	db *store.Store
	// gitLab is nil where its variables are at fault.
	gitLab   *gitlab.Client
	app      *github.App
	manifest github.Manifest
	report   Report
}

func (e *examination) begin(subject string, findings ...Finding) {
	e.report = append(e.report, Section{subject, findings})
}

func (e *examination) add(findings ...Finding) {
	section := &e.report[len(e.report)-1]
	section.Findings = append(section.Findings, findings...)
}

// read reports whether a read succeeded, and adds a finding if not.
func (e *examination) read(err error) bool {
	switch {
	case err == nil:
	case apierror.Is(err, apierror.Forbidden):
		e.add(Finding{Failure, err.Error(), "Give the App the permissions of app.yml, and have the installation accept them."})
	default:
		e.add(Finding{Failure, err.Error(), "See that " + e.id.APIURL + " is GitHub's API and can be reached from here, and run this again."})
	}
	return err == nil
}

func (e *examination) credentials(ctx context.Context) (registration github.Registration, ok bool) {
	e.begin("Credentials")
	if e.id.Unregistered {
		e.add(Finding{Failure, "There are none in the environment, and there is no " + e.id.File + ".",
			"Run bot serve and open its link, or name the server's file with --credentials."})
		return registration, false
	}
	if file, err := os.Stat(e.id.File); err == nil {
		e.add(judgeCredentialsFile(e.id.File, file.Mode()))
	}
	var err error
	e.app, err = github.NewApp(e.id.Credentials)
	if err != nil {
		e.add(Finding{Failure, "They are incomplete or malformed.", err.Error()})
		return registration, false
	}
	registration, err = e.app.Registration(ctx)
	if apierror.Is(err, apierror.Unauthorized) || apierror.Is(err, apierror.NotFound) {
		e.add(Finding{Failure, apierror.Describe(err) + ".",
			"See that the id and the private key are of the same App on " + e.id.APIURL + ", and that this machine's clock is right."})
		return registration, false
	}
	if !e.read(err) {
		return registration, false
	}
	e.add(pass("GitHub accepts them as those of %s.", registration.Name))
	e.manifest, err = github.ReadManifest()
	return registration, e.read(err)
}

func (e *examination) registration(ctx context.Context, registration github.Registration) {
	e.begin("App", judgeRegistration(e.manifest, registration.Grant)...)
	address, err := e.app.WebhookURL(ctx)
	if e.read(err) {
		e.add(judgeWebhook(address, e.id.PublicURL))
	}
	if address == "" {
		return
	}
	if last, err := e.app.LastDelivery(ctx); e.read(err) {
		e.add(judgeDelivery(last))
	}
}

func (e *examination) installations(ctx context.Context, registration github.Registration) {
	e.begin("Installations")
	installations, err := e.app.Installations(ctx)
	complete := e.read(err)
	var repositories []github.Repository
	for _, installation := range installations {
		e.add(judgeInstallation(e.manifest, registration.Grant, installation, e.app.Allows(installation.Owner)))
		if e.app.Serves(installation) {
			some, err := e.app.Repositories(ctx, installation)
			repositories = append(repositories, some...)
			complete = e.read(err) && complete
		}
	}
	if complete && len(repositories) == 0 {
		e.add(Finding{Failure, "The App serves no repository.", "Install it at " + github.InstallationPage(registration.URL) + "."})
	}
	for _, repository := range repositories {
		if !repository.Archived {
			e.repository(ctx, repository)
		}
	}
}

func (e *examination) repository(ctx context.Context, r github.Repository) {
	name := r.FullName()
	e.begin(name)
	var baselines *store.Coverage
	if e.db != nil {
		key := name
		if known, err := e.db.Repository(ctx, r.ID); err == nil {
			key = known.ResultsKey() // The server may not have seen a new name yet.
		}
		if coverage, err := e.db.BaselineCoverage(ctx, key); err != nil {
			e.add(judgeDatabase(e.db, err))
		} else {
			baselines = &coverage
		}
	}
	client := e.app.Repo(r.Identity)
	tip, err := client.Tip(ctx, r.DefaultBranch)
	if github.IsEmptyRepository(err) {
		e.add(Finding{Warning, "It has no commits.", "Push its benchmarks, or take it out of the installation."})
		return
	}
	if !e.read(err) {
		return
	}
	tree, err := client.Snapshot(ctx, tip)
	if !e.read(err) {
		return
	}
	findings, err := judgeRepository(tree, baselines)
	e.add(findings...)
	e.read(err)
	// An error in the settings is among the findings already.
	if settings, err := repo.LoadSettings(tree); err == nil && settings.Disagg.Project != "" && e.gitLab != nil {
		e.add(examinePipeline(ctx, e.gitLab, name, settings.Disagg.Project))
	}
}
