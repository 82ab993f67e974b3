// Package fake simulates GitHub over HTTP, for tests and the sandbox: git
// repositories, one App, its webhooks, and benchmark workflow runs.
//
// The methods of GitHub play the people and the runners. State and Wait show
// what the App has done. The bot's own binary never links this package.
package fake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/fake/fault"
)

// The simulated repository, unless Options names another.
const (
	WebURL        = "https://github.example.com"
	Repository    = "acme/benchmarks"
	DefaultBranch = "main"
	// Maintainer has write permission from the start.
	Maintainer = "maintainer"
)

const (
	defaultTreeLimit = 100_000
	// defaultRateLimit is out of any test's reach. GitHub's starts at 5,000.
	defaultRateLimit = 1_000_000
)

// Options describe the simulated repository and App. Source or Files is needed.
type Options struct {
	// Source is a local clone, bare or not, whose commits can be used. It is never written to.
	Source string
	// Base is the ref in Source at which the default branch starts; by default HEAD.
	Base string
	// Files are committed on top of Base, or make the first commit.
	Files map[string]string
	// Repository is the full name, OWNER/NAME.
	Repository string
	// Private hides the repository from those who have no role in it.
	Private bool
	// Uninstalled leaves the App out of the repository until Install.
	Uninstalled bool
	// Accepted are laid over the App's permissions for this installation alone,
	// as when its owner has yet to accept a change. The level "none" withdraws one.
	Accepted map[string]string
	// RateLimit is the installation's requests an hour; by default a million.
	RateLimit int
	// Latency delays each request to the API, and holds up no other.
	Latency time.Duration
	// TreeLimit is the number of entries at which a recursive tree is truncated.
	TreeLimit int
	// NoRunDetails answers every dispatch with 204, as Enterprise Server does.
	NoRunDetails bool
	// CustomProperties are the repository's, of the kind that holds a list.
	CustomProperties map[string][]string
	// FallingArtifactIDs gives each artifact a lower id than the one before. GitHub's have no order.
	FallingArtifactIDs bool
	// JobsPageLimit, unless it is 0, is the largest page of jobs that does not get a 502.
	JobsPageLimit int
	// Publishing makes labels and pushes start the repository's own sweep, and gives
	// Publication its rules. The files must have that workflow; see PublishingFiles.
	Publishing Rules

	// The rest holds for all repositories, so AddRepository ignores it.

	// Permissions are laid over those of app.yml. The level "none" withdraws one.
	Permissions map[string]string
	// Unsubscribed are the events of app.yml that the App does without.
	Unsubscribed []string
	// Enterprise serves the API under /api/v3, as Enterprise Server does.
	Enterprise bool
	// Wrap is middleware around the API. It sees paths without /api/v3.
	Wrap func(http.Handler) http.Handler
	// Now is the clock; by default the real one.
	Now func() time.Time
}

// GitHub is one repository of a running simulator. It is safe for concurrent use.
type GitHub struct {
	// The site's lock guards the fields below too.
	*site
	options Options
	id      int64
	owner   string
	git     *gitStore

	name          string
	formerNames   []string
	defaultBranch string
	private       bool
	installation  installation
	lastNumber    int
	branches      map[string]string
	tags          map[string]string
	roles         map[string]string
	associations  map[string]string
	issues        map[int]string // The author of each issue and pull request.
	pulls         []*PullRequest
	holdMerges    bool
	comments      []*Comment
	checks        []*CheckRun
	runs          []*Run
	lastRunNumber int
	faults        fault.Schedule[Route]
	traffic       Traffic
}

// Start serves a simulated GitHub on loopback. The caller must Close it.
func Start(ctx context.Context, options Options) (*GitHub, error) {
	s, err := startSite(ctx, options)
	if err != nil {
		return nil, err
	}
	g, err := s.addRepository(ctx, options)
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	g.mount(g.appEndpoints())
	return g, nil
}

// AddRepository adds another owner's repository, with its own installation, rate
// limit and faults. It shares the URL, the App, the webhooks and Close. Requests
// that name no repository stay with the first, for faults and counts.
func (g *GitHub) AddRepository(ctx context.Context, options Options) (*GitHub, error) {
	return g.addRepository(ctx, options)
}

func (s *site) addRepository(ctx context.Context, options Options) (*GitHub, error) {
	defer s.edit()()
	options.Repository = cmp.Or(options.Repository, Repository)
	options.TreeLimit = cmp.Or(options.TreeLimit, defaultTreeLimit)
	options.RateLimit = cmp.Or(options.RateLimit, defaultRateLimit)
	owner, name, ok := strings.Cut(options.Repository, "/")
	if !ok {
		return nil, fmt.Errorf("the repository's name must be OWNER/NAME, not %q", options.Repository)
	}
	if slices.ContainsFunc(s.repositories, func(other *GitHub) bool { return other.owner == owner }) {
		return nil, fmt.Errorf("%s can have only one installation; give the repository another owner", owner)
	}
	git, base, err := openGit(ctx, options.Source, cmp.Or(options.Base, "HEAD"))
	if err != nil {
		return nil, err
	}
	g := &GitHub{
		site: s, options: options, owner: owner, name: name, git: git,
		id: *idOf(options.Repository), defaultBranch: DefaultBranch, private: options.Private,
		installation: installation{id: InstallationID + int64(len(s.repositories))},
		branches:     map[string]string{},
		tags:         map[string]string{},
		roles:        map[string]string{Maintainer: "write", BotLogin: "none"},
		associations: map[string]string{},
		issues:       map[int]string{},
		traffic:      Traffic{Requests: map[Route]int{}, NotModified: map[Route]int{}},
	}
	g.branches[DefaultBranch], err = g.apply(base, Change{Commit: base, Files: options.Files}, Maintainer)
	if err != nil {
		return nil, errors.Join(err, git.close())
	}
	if !options.Uninstalled {
		g.installation.created = s.now()
	}
	s.repositories = append(s.repositories, g)
	g.mount(g.repositoryEndpoints())
	return g, nil
}

// Close waits for requests in flight and removes the scratch repositories. Its
// error also names each injected fault that never fired.
func (g *GitHub) Close() error { return g.close() }

// URL is the root of the REST API, with no trailing slash.
func (g *GitHub) URL() string { return g.api.URL + g.apiPrefix }

// SiteURL stands in for WebURL where a browser must reach it: it takes the form
// that registers an App. Enterprise Server's API is below it.
func (g *GitHub) SiteURL() string { return g.api.URL }
