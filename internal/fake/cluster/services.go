package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Wheel is the latest of the main channel, for aarch64. The build after it has none yet.
const Wheel = "main/12/aarch64-linux-gnu/llm-1.12-linux_aarch64.whl"

// wheels are files of the repository llm. A wheel is a zip file, and so starts with PK.
var wheels = fstest.MapFS{
	"main/9/aarch64-linux-gnu/llm-1.9-linux_aarch64.whl": {Data: []byte("PK simulated 1.9")},
	Wheel: {Data: []byte("PK simulated 1.12")},
	"main/12/x86_64-linux-gnu/llm-1.12-linux_x86_64.whl": {Data: []byte("PK simulated 1.12 for x86_64")},
	"main/13/log.txt": {Data: []byte("still building")},
}

// startServices serves an image registry and the simulated Artifactory.
func (c *Cluster) startServices(context.Context) error {
	mux := http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/artifactory/", Artifactory(wheels))
	server := httptest.NewServer(mux)
	c.stops = append(c.stops, server.Close)
	c.services = server.Listener.Addr().String()
	return nil
}

// Artifactory simulates the downloads and the storage API of one repository, named llm.
func Artifactory(files fs.FS) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /artifactory/api/storage/llm/{path...}", func(w http.ResponseWriter, r *http.Request) {
		entries, err := fs.ReadDir(files, path.Clean(r.PathValue("path")))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		children := []map[string]string{}
		for _, entry := range entries {
			children = append(children, map[string]string{"uri": "/" + entry.Name()})
		}
		_ = json.NewEncoder(w).Encode(map[string][]map[string]string{"children": children})
	})
	mux.HandleFunc("GET /artifactory/llm/{path...}", func(w http.ResponseWriter, r *http.Request) {
		content, err := fs.ReadFile(files, r.PathValue("path"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/zip")
		w.Header().Set("X-Checksum-Sha256", fmt.Sprintf("%x", sha256.Sum256(content)))
		_, _ = w.Write(content) //nolint:gosec // It is no page.
	})
	return mux
}

// PushImage tags a new, empty image for an architecture such as arm64, and returns its name. Each has a digest of its own.
func (c *Cluster) PushImage(ctx context.Context, tag, architecture string) (string, error) {
	reference, err := name.ParseReference(c.services + "/example/llm:" + tag)
	if err != nil {
		return "", err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture, Author: rand.Text()})
	if err != nil {
		return "", err
	}
	return reference.String(), remote.Write(reference, image, remote.WithContext(ctx))
}
