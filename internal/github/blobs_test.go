package github

import (
	"fmt"
	"net/http"
	"testing"

	"sweepbot/internal/fake"
)

func TestManyFilesComeInOneArchive(t *testing.T) {
	files := map[string]string{
		".gitattributes": "z-ignored.sh export-ignore\nz-stamped.sh export-subst\nz-same-size.sh export-subst\nz-crlf.sh eol=crlf\n",
		"z-ignored.sh":   "echo ignored\n",
		"z-stamped.sh":   "echo $Format:%H$\n",
		"z-same-size.sh": "echo $Format:%<(17)%h$\n",
		"z-crlf.sh":      "echo crlf\n",
	}
	const altered = 4
	for i := range 2 * minArchived {
		files[fmt.Sprintf("scripts/%d.sh", i)] = fmt.Sprintln("echo", i)
	}
	for name, c := range map[string]struct{ failures, blobs int }{
		"the archive comes": {0, archiveAfter - 1 + altered},
		"it fails":          {2, len(files)},
	} {
		t.Run(name, func(t *testing.T) {
			ok := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			hub, err := fake.Start(t.Context(), fake.Options{Files: files})
			ok(err)
			defer func() { ok(hub.Close()) }()
			hub.Fail(fake.RouteDownloadTarball, c.failures, http.StatusBadGateway)
			app, err := NewApp(Credentials{AppID: fake.AppID, PrivateKey: string(hub.PrivateKey()), WebhookSecret: hub.WebhookSecret(), APIURL: hub.URL()})
			ok(err)
			client := app.Repo(Identity{ID: hub.RepositoryID(), Installation: fake.InstallationID, Owner: "acme", Name: "benchmarks"})
			tree, err := client.Snapshot(t.Context(), hub.State().Branches[fake.DefaultBranch])
			ok(err)
			for _, name := range tree.Paths() {
				content, err := tree.Read(name)
				ok(err)
				if string(content) != files[name] {
					t.Errorf("%s reads %q, want %q", name, content, files[name])
				}
			}
			if requests := hub.State().Requests; requests[fake.RouteDownloadTarball] != max(c.failures, 1) || requests[fake.RouteGetBlob] != c.blobs {
				t.Errorf("want one archive and %d blobs, got %v", c.blobs, requests)
			}
		})
	}
}
