package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// Image is the container image that a chain runs in.
type Image struct {
	// Name is as it was asked for.
	Name string `json:"name"`
	// Digest and URI pin it for enroot. A .sqsh file has neither.
	Digest string `json:"digest,omitempty"`
	URI    string `json:"uri,omitempty"`
	// File is its .sqsh file on the cluster, once there is one.
	File string `json:"file,omitempty"`
}

func isSquashFile(image string) bool { return strings.HasSuffix(image, ".sqsh") }

// platforms has registries' names of the architectures.
var platforms = map[Architecture]string{ARM: "arm64", X86: "amd64"}

// pinImage asks the registry which image a tag stands for now. An image that is named
// by its digest needs no registry, which the runner may be unable to reach.
func pinImage(ctx context.Context, image string, arch Architecture) (Image, error) {
	// enroot's own spelling is docker://REGISTRY#IMAGE.
	reference, err := name.ParseReference(strings.Replace(strings.TrimPrefix(image, "docker://"), "#", "/", 1))
	if err != nil {
		return Image{}, finalError{fmt.Errorf("%s is not an image's name, such as REGISTRY/IMAGE:TAG", image)}
	}
	digest := reference.Identifier()
	if _, pinned := reference.(name.Digest); !pinned {
		digest, err = lookUpDigest(ctx, reference, arch)
		if err != nil {
			return Image{}, fmt.Errorf("%s: %w", image, err)
		}
	}
	host := reference.Context().RegistryStr() + "#"
	if reference.Context().RegistryStr() == name.DefaultRegistry {
		host = ""
	}
	return Image{Name: image, Digest: digest, URI: "docker://" + host + reference.Context().RepositoryStr() + ":" + digest}, nil
}

func lookUpDigest(ctx context.Context, reference name.Reference, arch Architecture) (string, error) {
	image, err := registry.Image(reference, registry.WithContext(ctx), registry.WithAuthFromKeychain(authn.DefaultKeychain),
		registry.WithPlatform(v1.Platform{OS: "linux", Architecture: platforms[arch]}))
	if refusal, refused := errors.AsType[*transport.Error](err); refused && refusal.StatusCode < 500 && refusal.StatusCode != http.StatusTooManyRequests {
		return "", finalError{fmt.Errorf("%w; check the name, and the runner's docker login", err)}
	}
	if err != nil {
		return "", err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return "", err
	}
	// enroot would only warn of this.
	if config.Architecture != platforms[arch] {
		return "", finalError{fmt.Errorf("it is for %q, but the cluster is %s; name an image for %s", config.Architecture, arch, platforms[arch])}
	}
	digest, err := image.Digest()
	return digest.String(), err
}
