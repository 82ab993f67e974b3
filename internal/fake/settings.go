package fake

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Rename gives the repository another name under the same owner. Its id stays,
// and the API redirects its former names.
func (g *GitHub) Rename(name string) error {
	defer g.edit()()
	if name == g.name || slices.Contains(g.formerNames, name) {
		return fmt.Errorf("the repository has had the name %s; choose another", name)
	}
	g.formerNames = append(g.formerNames, g.name)
	g.name = name
	g.mount(g.repositoryEndpoints())
	g.emit("repository", Maintainer, payload{Action: "renamed"})
	return nil
}

// RenameDefaultBranch also points the open pull requests at the new name. Earlier
// runs keep the old one, on which nothing can be dispatched any more.
func (g *GitHub) RenameDefaultBranch(name string) error {
	defer g.edit()()
	if g.branches[name] != "" {
		return fmt.Errorf("branch %s exists; choose another name", name)
	}
	for _, p := range g.pulls {
		if p.isOpen() && p.Base == g.defaultBranch {
			p.Base = name
		}
	}
	g.branches[name] = g.branches[g.defaultBranch]
	delete(g.branches, g.defaultBranch)
	g.defaultBranch = name
	g.emit("repository", Maintainer, payload{Action: "edited"})
	return nil
}

// SetPrivate makes the repository private or public.
func (g *GitHub) SetPrivate(private bool) {
	defer g.edit()()
	if private == g.private {
		return
	}
	g.private = private
	action := "publicized"
	if private {
		action = "privatized"
	}
	g.emit("repository", Maintainer, payload{Action: action})
}

func (g *GitHub) fullName() string { return g.owner + "/" + g.name }

// followRenames redirects a former name to /repositories/ID, as GitHub does, and serves that as the present name.
func (s *site) followRenames(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path, moved := s.locate(r.URL.EscapedPath())
		target, err := r.URL.Parse(path)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		target.RawQuery = r.URL.RawQuery
		if !moved {
			r = r.Clone(r.Context())
			r.URL = target
			api.ServeHTTP(w, r)
			return
		}
		status := http.StatusTemporaryRedirect
		if r.Method == http.MethodGet {
			status = http.StatusMovedPermanently
		}
		w.Header().Set("Location", s.api.URL+s.apiPrefix+target.RequestURI())
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
		w.WriteHeader(status)
		_, _ = w.Write(mustJSON(refuse(status, "Moved Permanently"))) // A client that has gone needs no reply.
	})
}

// locate returns the path to serve or, if the repository has moved, to redirect to.
func (s *site) locate(path string) (located string, moved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.repositories {
		byID := fmt.Sprint("/repositories/", g.id)
		if rest, found := cutFolder(path, byID); found {
			return "/repos/" + g.fullName() + rest, false
		}
		for _, name := range g.formerNames {
			if rest, found := cutFolder(path, "/repos/"+g.owner+"/"+name); found {
				return byID + rest, true
			}
		}
	}
	return path, false
}

func cutFolder(path, folder string) (rest string, found bool) {
	rest, found = strings.CutPrefix(path, folder)
	return rest, found && (rest == "" || rest[0] == '/')
}
