package fake

import (
	"bytes"
	"crypto/rand"
	"maps"
	"net/http"
	"time"

	"sweepbot/internal/fake/fault"
)

const linkLife = time.Minute

// download is what a signed link on the storage host leads to.
type download struct {
	route           Route
	name, mediaType string
	content         []byte
	expires         time.Time
}

// signedLink is a download of one repository.
type signedLink struct {
	download
	repository *GitHub
}

// redirect answers a call with a link to d.
func (g *GitHub) redirect(c *call, d download) (reply, error) {
	now := g.now()
	maps.DeleteFunc(g.links, func(_ string, old signedLink) bool { return now.After(old.expires) })
	path := "/" + d.name + "?sig=" + rand.Text()
	g.links[path] = signedLink{d, g}
	c.header.Set("Location", g.storage.URL+path)
	return reply{status: http.StatusFound}, nil
}

// serveDownload plays the storage host, to which no token may be sent.
func (s *site) serveDownload(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	link, found := s.links[r.RequestURI]
	s.mu.Unlock()
	if r.Header.Get("Authorization") != "" {
		http.Error(w, "a signed link takes no Authorization header", http.StatusBadRequest)
		return
	}
	if !found || s.now().After(link.expires) {
		http.Error(w, "the link is wrong or has expired", http.StatusForbidden)
		return
	}
	f := link.repository.downloadFault(link.route)
	link.repository.delay(f, r)
	switch {
	case f.Garbles():
		f.Garble(w)
	case f.Status != 0:
		http.Error(w, http.StatusText(f.Status), f.Status)
	default:
		w.Header().Set("Content-Type", link.mediaType)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(link.content))
	}
}

func (g *GitHub) downloadFault(route Route) fault.Fault {
	defer g.edit()()
	return g.nextFault(route, http.MethodGet)
}
