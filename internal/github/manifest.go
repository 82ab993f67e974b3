package github

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"sweepbot/internal/apierror"

	"go.yaml.in/yaml/v4"

	"sweepbot"
)

// Manifest describes an App to register. Its JSON form is what GitHub takes.
type Manifest struct {
	Name        string            `json:"name" yaml:"name"`
	Description string            `json:"description" yaml:"description"`
	Public      bool              `json:"public" yaml:"public"`
	Permissions map[string]string `json:"default_permissions" yaml:"default_permissions"`
	Events      []string          `json:"default_events" yaml:"default_events"`

	Homepage string `json:"url" yaml:"-"`
	// RedirectURL gets the browser back, with a code for Register.
	RedirectURL string `json:"redirect_url" yaml:"-"`
	Webhook     struct {
		URL string `json:"url"`
	} `json:"hook_attributes" yaml:"-"`
}

// ReadManifest returns app.yml, which leaves the addresses open.
func ReadManifest() (manifest Manifest, err error) {
	err = yaml.Unmarshal(sweepbot.Manifest, &manifest)
	return manifest, err
}

// RegistrationPage is where a browser posts a manifest, to register the App for
// an organisation or, with none, for its user. GitHub hands state back.
func RegistrationPage(webURL, organisation, state string) string {
	if organisation != "" {
		webURL += "/organizations/" + url.PathEscape(organisation)
	}
	return webURL + "/settings/apps/new?state=" + url.QueryEscape(state)
}

// InstallationPage is where the App with this public page is installed.
func InstallationPage(appURL string) string { return appURL + "/installations/new" }

// Register exchanges the code of a manifest flow, which works once, for the new
// App's credentials and the address of its public page.
func Register(ctx context.Context, apiURL, code string) (c Credentials, appURL string, err error) {
	address, err := apiAddress(apiURL)
	if err != nil {
		return c, "", err
	}
	// The code is as good as the key until it is used, so this request is not logged and no error quotes it.
	app, _, err := newClient(address, http.DefaultTransport).Apps.CompleteAppManifest(ctx, url.PathEscape(code))
	if failure, unanswered := errors.AsType[*url.Error](err); unanswered {
		return c, "", fmt.Errorf("%s did not answer: %w", address.Host, failure.Err)
	}
	if err := checked("register the App", err, app.GetID() != 0); err != nil {
		return c, "", errors.New(apierror.Describe(err))
	}
	return Credentials{AppID: app.GetID(), PrivateKey: app.GetPEM(), WebhookSecret: app.GetWebhookSecret(), APIURL: apiURL}, app.GetHTMLURL(), nil
}

// Registration is the App as GitHub has it.
type Registration struct {
	Grant
	Name string `json:"name"`
	// URL is its public page.
	URL string `json:"html_url"`
}

// Registration reads the App's, which proves its id and key.
func (a *App) Registration(ctx context.Context) (registration Registration, err error) {
	_, err = call(ctx, a.api, http.MethodGet, "app", nil, &registration)
	return registration, wrap("read the App", err)
}

// WebhookURL is where GitHub sends the App's events, or "" if nowhere.
func (a *App) WebhookURL(ctx context.Context) (string, error) {
	config, _, err := a.api.Apps.GetHookConfig(ctx)
	err = wrap("read the webhook's settings", err)
	if apierror.Is(err, apierror.NotFound) {
		return "", nil
	}
	return config.GetURL(), err
}
