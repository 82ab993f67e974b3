package fake

import (
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const codeLife = time.Hour

// Registration is one post of a manifest. Once its code is converted, the App
// has its permissions and events. Deliveries still go only to SetWebhookURL's address.
type Registration struct {
	// Organization is "" for a personal account.
	Organization string
	Manifest     Manifest
	Converted    bool

	code    string
	expires time.Time
}

// Manifest describes an App to register.
type Manifest struct {
	Name        string `json:"name"`
	URL         string `json:"url"`
	RedirectURL string `json:"redirect_url"`
	Hook        struct {
		URL string `json:"url"`
	} `json:"hook_attributes"`
	Public      bool              `json:"public"`
	Permissions map[string]string `json:"default_permissions"`
	Events      []string          `json:"default_events"`
}

// register plays GitHub's page, and the person who confirms it.
func (s *site) register(w http.ResponseWriter, r *http.Request) {
	const maxFormBytes = 1 << 20
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	var manifest Manifest
	err := json.Unmarshal([]byte(r.PostFormValue("manifest")), &manifest)
	back, backErr := url.Parse(manifest.RedirectURL)
	switch {
	case err != nil:
		http.Error(w, "the form's manifest is not valid: "+err.Error(), http.StatusUnprocessableEntity)
		return
	case manifest.URL == "" || backErr != nil || !back.IsAbs() || len(manifest.Events) > 0 && manifest.Hook.URL == "":
		http.Error(w, "the manifest needs url, an absolute redirect_url and, for events, hook_attributes.url", http.StatusUnprocessableEntity)
		return
	}
	defer s.edit()()
	code := rand.Text()
	s.app.registrations = append(s.app.registrations, Registration{
		Organization: r.PathValue("organization"), Manifest: manifest, code: code, expires: s.now().Add(codeLife),
	})
	query := back.Query()
	query.Set("code", code)
	if state := r.FormValue("state"); state != "" {
		query.Set("state", state)
	}
	back.RawQuery = query.Encode()
	http.Redirect(w, r, back.String(), http.StatusFound)
}

func (g *GitHub) convertManifest(c *call) (reply, error) {
	i := slices.IndexFunc(g.app.registrations, func(r Registration) bool {
		return r.code == c.PathValue("code") && !r.Converted && g.now().Before(r.expires)
	})
	if i < 0 {
		return reply{}, errNotFound
	}
	r := &g.app.registrations[i]
	r.Converted = true
	g.app.Permissions = overlay(map[string]string{"metadata": "read"}, r.Manifest.Permissions)
	g.app.Events = append([]string{}, r.Manifest.Events...)
	g.app.hookURL = r.Manifest.Hook.URL
	return created(struct {
		appJSON
		ClientID      string `json:"client_id"`
		ClientSecret  string `json:"client_secret"`
		WebhookSecret string `json:"webhook_secret"`
		PEM           string `json:"pem"`
	}{g.appJSON(), "Iv1." + AppSlug, rand.Text(), g.app.secret, string(g.PrivateKey())}), nil
}
