package fake

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"time"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

const tokenLife = time.Hour

// installation is the App's place in one repository.
type installation struct {
	id int64
	// created is zero while the App is not installed.
	created time.Time
	// excluded is set while the installation's list leaves the repository out.
	excluded bool
	quota    quota
}

// token is an installation token.
type token struct {
	holder  *GitHub
	expires time.Time
}

// InstallationID is the id of this repository's installation.
func (g *GitHub) InstallationID() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.installation.id
}

// RepositoryID is the id that the API and the webhooks give this repository.
func (g *GitHub) RepositoryID() int64 { return g.id }

// Install installs the App, unless it is installed. After Uninstall, the installation has a new id.
func (g *GitHub) Install() {
	defer g.edit()()
	if !g.installed() {
		g.installation.created = g.now()
		g.emitInstallation("created")
	}
}

// Uninstall revokes the App's tokens, and ends its events from this repository.
func (g *GitHub) Uninstall() {
	defer g.edit()()
	if g.installed() {
		g.emitInstallation("deleted")
		g.installation = installation{id: g.newID()}
		maps.DeleteFunc(g.app.tokens, func(_ string, t token) bool { return t.holder == g })
	}
}

// RemoveFromInstallation takes the repository off the installation's list. Tokens
// stay good, but all its routes give 404 and it sends no events.
func (g *GitHub) RemoveFromInstallation() { g.setExcluded(true) }

// AddToInstallation undoes RemoveFromInstallation.
func (g *GitHub) AddToInstallation() { g.setExcluded(false) }

func (g *GitHub) setExcluded(excluded bool) {
	defer g.edit()()
	if !g.installed() || g.installation.excluded == excluded {
		return
	}
	g.installation.excluded = excluded
	event := struct {
		Action       string              `json:"action"`
		Installation installationJSON    `json:"installation"`
		Selection    string              `json:"repository_selection"`
		Added        []github.Repository `json:"repositories_added"`
		Removed      []github.Repository `json:"repositories_removed"`
		Sender       *github.User        `json:"sender"`
	}{"added", g.installationJSON(), "selected", g.briefRepositories(), []github.Repository{}, g.userJSON(Maintainer)}
	if excluded {
		event.Action = "removed"
		event.Added = []github.Repository{}
		event.Removed = g.briefRepositories()
	}
	g.post(Delivery{Event: "installation_repositories", Action: event.Action, installation: g.installation.id}, event)
}

func (g *GitHub) installed() bool { return !g.installation.created.IsZero() }

func (g *GitHub) visible() bool { return g.installed() && !g.installation.excluded }

// briefRepositories is the repository as an installation's events list it.
func (g *GitHub) briefRepositories() []github.Repository {
	full := g.repositoryJSON(g.owner).Repository
	return []github.Repository{{ID: full.ID, NodeID: full.NodeID, Name: full.Name, FullName: full.FullName, Private: full.Private}}
}

func (g *GitHub) permissions() map[string]string {
	return overlay(g.app.Permissions, g.options.Accepted)
}

func (g *GitHub) allows(need access) error {
	if held := g.permissions()[need.permission]; held != need.level && held != "write" {
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	return nil
}

func (g *GitHub) emitInstallation(action string) {
	g.post(Delivery{Event: "installation", Action: action, installation: g.installation.id}, struct {
		Action       string              `json:"action"`
		Installation installationJSON    `json:"installation"`
		Repositories []github.Repository `json:"repositories"`
		Sender       *github.User        `json:"sender"`
	}{action, g.installationJSON(), g.briefRepositories(), g.userJSON(Maintainer)})
}

// withInstallation turns a repository's handler into that of the installation which the path names.
func (s *site) withInstallation(handle func(*GitHub, *call) (reply, error)) func(*call) (reply, error) {
	return func(c *call) (reply, error) {
		g := last(s.repositories, func(g *GitHub) bool { return g.installation.id == c.id("installation") })
		if g == nil || !g.installed() {
			return reply{}, errNotFound
		}
		return handle(g, c)
	}
}

func (g *GitHub) createToken(*call) (reply, error) {
	text, expires := "ghs_"+rand.Text()+rand.Text(), g.now().Add(tokenLife)
	g.app.tokens[text] = token{g, expires}
	return created(struct {
		github.InstallationToken
		Permissions map[string]string `json:"permissions"`
	}{github.InstallationToken{Token: &text, ExpiresAt: stamp(expires)}, g.permissions()}), nil
}

func (g *GitHub) getInstallation(*call) (reply, error) { return ok(g.installationJSON()), nil }

func (g *GitHub) getRepositoryInstallation(*call) (reply, error) {
	if !g.visible() {
		return reply{}, errNotFound
	}
	return ok(g.installationJSON()), nil
}

func (s *site) listInstallations(c *call) (reply, error) {
	return ok(lists.Map(page(c, where(s.repositories, (*GitHub).installed)), (*GitHub).installationJSON)), nil
}

func listRepositories(c *call) (reply, error) {
	listed := []repositoryJSON{}
	if c.holder.visible() {
		listed = append(listed, c.holder.repositoryJSON(c.holder.owner))
	}
	return ok(struct {
		Total        int              `json:"total_count"`
		Selection    string           `json:"repository_selection"`
		Repositories []repositoryJSON `json:"repositories"`
	}{len(listed), "selected", page(c, listed)}), nil
}

type installationJSON struct {
	github.Installation
	Permissions    map[string]string `json:"permissions"`
	Events         []string          `json:"events"`
	SingleFileName null              `json:"single_file_name"`
	SuspendedBy    null              `json:"suspended_by"`
	SuspendedAt    null              `json:"suspended_at"`
}

func (g *GitHub) installationJSON() installationJSON {
	id, account := g.installation.id, g.userJSON(g.owner)
	return installationJSON{Permissions: g.permissions(), Events: g.app.Events, Installation: github.Installation{
		ID: &id, AppID: new(AppID), AppSlug: new(AppSlug), Account: account, TargetID: account.ID, TargetType: account.Type,
		RepositorySelection: new("selected"), CreatedAt: stamp(g.installation.created), UpdatedAt: stamp(g.installation.created),
		AccessTokensURL: new(fmt.Sprintf("%s/app/installations/%d/access_tokens", g.URL(), id)),
		RepositoriesURL: new(g.URL() + "/installation/repositories"),
		HTMLURL:         new(fmt.Sprintf("%s/organizations/%s/settings/installations/%d", WebURL, g.owner, id)),
	}}
}
