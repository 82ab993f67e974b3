// Package setup finds the App's credentials and, where there are none, serves
// the page that registers the App with GitHub.
package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"sweepbot/internal/github"
)

const (
	publicWeb = "https://github.com"
	publicAPI = "https://api.github.com"
	// enterpriseAPI is the API's path on GitHub Enterprise Server.
	enterpriseAPI = "/api/v3"
)

// Identity holds the App's credentials and the addresses of its GitHub and of this server.
type Identity struct {
	github.Credentials
	WebURL string
	// PublicURL is the server's address as it was given to the setup page, or "".
	PublicURL string
	// File is the path of the credentials file, or "" if they come from the environment.
	File string
	// Unregistered means that no credential variable is set and the file does not exist.
	Unregistered bool
}

// credentialsFile is the JSON format of the credentials file.
type credentialsFile struct {
	AppID         int64  `json:"app_id"`
	PrivateKey    string `json:"private_key"`
	WebhookSecret string `json:"webhook_secret"`
	APIURL        string `json:"api_url"`
	PublicURL     string `json:"public_url"`
}

// Load takes the credentials from the environment if it has any of them, and
// else from the file. The two are never mixed, since they could be of two Apps.
func Load(getenv func(string) string, file string) (Identity, error) {
	var id Identity
	saved, inEnvironment := credentialsFromEnv(getenv)
	if !inEnvironment {
		var err error
		saved, err = readCredentials(file)
		id.File = file
		id.Unregistered = errors.Is(err, fs.ErrNotExist)
		if err != nil && !id.Unregistered {
			return id, err
		}
	}
	id.AppID = saved.AppID
	id.PrivateKey = saved.PrivateKey
	id.WebhookSecret = saved.WebhookSecret
	id.PublicURL = saved.PublicURL

	api := getenv("GITHUB_V3_API_URL")
	web := getenv("GITHUB_WEB_URL")
	if api == "" && web == "" {
		api = saved.APIURL
	}
	id.APIURL, id.WebURL = githubURLs(api, web)
	return id, nil
}

// credentialsFromEnv also reports whether any of the variables is set.
func credentialsFromEnv(getenv func(string) string) (credentialsFile, bool) {
	appID := strings.TrimSpace(getenv("GITHUB_APP_INTEGRATION_ID"))
	c := credentialsFile{PrivateKey: getenv("GITHUB_APP_PRIVATE_KEY"), WebhookSecret: getenv("GITHUB_APP_WEBHOOK_SECRET")}
	c.AppID, _ = strconv.ParseInt(appID, 10, 64) // github.NewApp reports all invalid values at once.
	return c, appID != "" || c.PrivateKey != "" || c.WebhookSecret != ""
}

// githubURLs returns GitHub's API and web URLs, deriving a missing one from the other. The default is github.com.
func githubURLs(api, web string) (string, string) {
	api = strings.TrimRight(api, "/")
	web = strings.TrimRight(web, "/")
	host, enterprise := strings.CutSuffix(api, enterpriseAPI)
	switch {
	case api == "" && cmp.Or(web, publicWeb) == publicWeb:
		return publicAPI, publicWeb
	case api == "":
		return web + enterpriseAPI, web
	case enterprise:
		return api, cmp.Or(web, host)
	}
	return api, cmp.Or(web, strings.Replace(api, "://api.", "://", 1))
}

func readCredentials(file string) (credentialsFile, error) {
	var c credentialsFile
	text, err := os.ReadFile(file)
	if err != nil {
		return c, fmt.Errorf("read the credentials: %w", err)
	}
	err = json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &c)
	if err != nil || c.AppID <= 0 || c.PrivateKey == "" || c.WebhookSecret == "" {
		// The decoder's error is left out, since it quotes from the file.
		return c, fmt.Errorf("%s must be JSON in UTF-8 with a numeric app_id, private_key and webhook_secret; restore it, or remove it to register another App", file)
	}
	return c, nil
}

// save creates the credentials file, readable only by its owner. It never overwrites one.
func (id Identity) save() error {
	file, err := os.OpenFile(id.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	saved := credentialsFile{AppID: id.AppID, PrivateKey: id.PrivateKey, WebhookSecret: id.WebhookSecret, APIURL: id.APIURL, PublicURL: id.PublicURL}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	writeErr := encoder.Encode(saved) //nolint:gosec // Storing the key is the purpose of this file.
	syncErr := file.Sync()
	closeErr := file.Close()
	if err := errors.Join(writeErr, syncErr, closeErr); err != nil {
		return errors.Join(err, os.Remove(id.File))
	}
	return nil
}

// checkSavable tests that the file's folder is writable, since GitHub hands the credentials out only once.
func (id Identity) checkSavable() error {
	probe, err := os.CreateTemp(filepath.Dir(id.File), ".sweepbot-")
	if err != nil {
		return fmt.Errorf("there are no credentials, and %s cannot be written (%w); set the GITHUB_APP_* variables, or choose another file with --credentials",
			id.File, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
