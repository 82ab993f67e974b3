package fake

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-github/v60/github"
	"go.yaml.in/yaml/v4"

	"sweepbot"
)

// The simulated App and its one installation.
const (
	AppID          int64 = 1701
	InstallationID int64 = 90210
	AppSlug              = "sweepbot"
	BotLogin             = AppSlug + "[bot]"
)

const (
	maxJWTLife = 10 * time.Minute
	tokenLife  = time.Hour
)

// appKey is made once for each process, since that takes a while.
var appKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

type app struct {
	Permissions map[string]string `yaml:"default_permissions"`
	Events      []string          `yaml:"default_events"`

	key    *rsa.PrivateKey
	secret string
	tokens map[string]time.Time // When each expires.
}

func newApp(overrides map[string]string) (*app, error) {
	key, err := appKey()
	if err != nil {
		return nil, err
	}
	a := &app{key: key, secret: rand.Text(), tokens: map[string]time.Time{}}
	if err := yaml.Unmarshal(sweepbot.Manifest, a); err != nil {
		return nil, fmt.Errorf("read app.yml: %w", err)
	}
	maps.Copy(a.Permissions, overrides)
	maps.DeleteFunc(a.Permissions, func(_, level string) bool { return level == "none" })
	return a, nil
}

// PrivateKey is the App's key in PEM form.
func (g *GitHub) PrivateKey() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(g.app.key)})
}

// WebhookSecret signs the deliveries.
func (g *GitHub) WebhookSecret() string { return g.app.secret }

// Env lists the NAME=value variables that point `bot serve` at the simulator.
func (g *GitHub) Env() []string {
	return []string{
		fmt.Sprint("GITHUB_APP_INTEGRATION_ID=", AppID),
		"GITHUB_APP_PRIVATE_KEY=" + string(g.PrivateKey()),
		"GITHUB_APP_WEBHOOK_SECRET=" + g.WebhookSecret(),
		"GITHUB_V3_API_URL=" + g.URL() + "/",
		"GITHUB_WEB_URL=" + WebURL,
	}
}

// access is the permission that a route needs.
type access struct{ permission, level string }

// asApp marks the routes that take the App's JWT rather than a token.
var asApp = access{}

func reads(permission string) access  { return access{permission, "read"} }
func writes(permission string) access { return access{permission, "write"} }

func (a *app) allows(need access) error {
	if held := a.Permissions[need.permission]; held != need.level && held != "write" {
		return refuse(http.StatusForbidden, "Resource not accessible by integration")
	}
	return nil
}

func (a *app) authorize(r *http.Request, need access, now time.Time) error {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	bearer := strings.EqualFold(scheme, "Bearer")
	if need == asApp {
		if !bearer || !a.signed(credential, now) {
			return refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
		}
		return nil
	}
	if !bearer && !strings.EqualFold(scheme, "token") || !now.Before(a.tokens[credential]) {
		return refuse(http.StatusUnauthorized, "Bad credentials")
	}
	return a.allows(need)
}

func (a *app) signed(token string, now time.Time) bool {
	var claims jwt.RegisteredClaims
	// The library would check the times against the real clock.
	parser := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation())
	_, err := parser.ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) { return &a.key.PublicKey, nil })
	return err == nil &&
		claims.VerifyIssuer(strconv.FormatInt(AppID, 10), true) &&
		claims.VerifyIssuedAt(now, true) &&
		claims.VerifyExpiresAt(now, true) &&
		!claims.ExpiresAt.After(now.Add(maxJWTLife))
}

func (g *GitHub) createToken(c *call) (reply, error) {
	if c.id("installation") != InstallationID {
		return reply{}, errNotFound
	}
	token, expires := "ghs_"+rand.Text()+rand.Text(), g.now().Add(tokenLife)
	g.app.tokens[token] = expires
	return created(struct {
		github.InstallationToken
		Permissions map[string]string `json:"permissions"`
	}{github.InstallationToken{Token: &token, ExpiresAt: stamp(expires)}, g.app.Permissions}), nil
}

func (g *GitHub) getApp(*call) (reply, error) { return ok(g.appJSON()), nil }

type appJSON struct {
	github.App
	Permissions map[string]string `json:"permissions"`
}

func (g *GitHub) appJSON() appJSON {
	page := WebURL + "/apps/" + AppSlug
	return appJSON{github.App{
		ID: new(AppID), NodeID: nodeID(AppID), Slug: new(AppSlug), Name: new(AppSlug), Description: new(""),
		Owner: g.userJSON(g.owner), ExternalURL: &page, HTMLURL: &page,
		CreatedAt: stamp(founded), UpdatedAt: stamp(founded), Events: g.app.Events,
	}, g.app.Permissions}
}
