package github

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	gh "github.com/google/go-github/v60/github"
	"github.com/rs/zerolog"

	"sweepbot/internal/repo"
)

const (
	// smallFilesSize bounds the cache of the files up to smallFile. InferenceX has 8 MB of them.
	smallFilesSize = 16 << 20
	smallFile      = 128 << 10
	// maxUnpacked is the most that one archive adds to that cache.
	maxUnpacked = smallFilesSize * 3 / 4
	// maxArchivedTree is the size of the largest tree whose archive is asked for.
	maxArchivedTree = 128 << 20
	// An archive takes about as long as archiveAfter single files, and is of use only if minArchived more are missing.
	archiveAfter, minArchived = 6, 32
)

// blobSource fetches the files of one commit. A reader that keeps asking for
// more is likely to walk hundreds of scripts, so it then gets them all at once.
type blobSource struct {
	*Repo
	commit  string
	entries map[string]repo.Entry
	misses  atomic.Int32
}

func (s *blobSource) fetch(ctx context.Context, id string) ([]byte, error) {
	content, held := repo.CacheGet[[]byte](s.app.smallFiles, id)
	if !held && s.misses.Add(1) == archiveAfter {
		s.prefetch(ctx)
		content, held = repo.CacheGet[[]byte](s.app.smallFiles, id)
	}
	if held {
		return content, nil
	}
	content, _, err := s.api.Git.GetBlobRaw(ctx, s.owner, s.name, id)
	if err := checked("read a file", err, repo.BlobID(content) == id); err != nil {
		return nil, err
	}
	// The buffer that it was read into is up to twice its size, and caches count only the length.
	content = bytes.Clone(content)
	if len(content) <= smallFile {
		s.keep(id, content)
	}
	return content, nil
}

func (s *blobSource) keep(id string, content []byte) {
	repo.CachePut(s.app.smallFiles, id, content, int64(len(content)))
}

// prefetch keeps the missing small files from the commit's archive. It may
// fail, as what it does not bring is fetched file by file.
func (s *blobSource) prefetch(ctx context.Context) {
	_, err, _ := s.app.unpacking.Do(s.key("archive"), func() (any, error) {
		wanted := worthUnpacking(s.entries)
		maps.DeleteFunc(wanted, func(_ string, entry repo.Entry) bool {
			_, held := repo.CacheGet[[]byte](s.app.smallFiles, entry.ID)
			return held
		})
		if len(wanted) < minArchived {
			return nil, nil
		}
		locate := func(ctx context.Context) (*url.URL, *gh.Response, error) {
			return s.api.Repositories.GetArchiveLink(ctx, s.owner, s.name, gh.Tarball, &gh.RepositoryContentGetOptions{Ref: s.commit}, 1)
		}
		return nil, s.download(ctx, "the commit's archive", locate, func(body io.Reader) error { return unpackTarball(body, wanted, s.keep) })
	})
	if err != nil {
		zerolog.Ctx(ctx).Warn().Err(err).Msg("Could not read an archive; fetching its files one by one")
	}
}

// worthUnpacking picks a tree's small files, from the smallest up to maxUnpacked.
func worthUnpacking(entries map[string]repo.Entry) map[string]repo.Entry {
	picked := map[string]repo.Entry{}
	var total, kept int64
	for _, name := range slices.SortedFunc(maps.Keys(entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[a].Size, entries[b].Size), strings.Compare(a, b))
	}) {
		entry := entries[name]
		total += entry.Size
		if total > maxArchivedTree {
			return nil
		}
		kept += entry.Size + entrySize
		if entry.Kind != repo.Submodule && entry.Size <= smallFile && kept <= maxUnpacked {
			picked[name] = entry
		}
	}
	return picked
}

// unpackTarball passes on the wanted files that are in an archive as they are in git.
// The commit's own .gitattributes can leave a file out of it, or rewrite one.
func unpackTarball(compressed io.Reader, wanted map[string]repo.Entry, keep func(id string, content []byte)) error {
	plain, err := gzip.NewReader(compressed)
	if err != nil {
		return err
	}
	// Twice the tree leaves room for the archive's own headers.
	archive := tar.NewReader(io.LimitReader(plain, 2*maxArchivedTree))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		_, name, _ := strings.Cut(header.Name, "/")
		entry, isWanted := wanted[name]
		content := []byte(header.Linkname)
		if isWanted && header.Typeflag == tar.TypeReg && header.Size == entry.Size {
			content = make([]byte, entry.Size)
			if _, err := io.ReadFull(archive, content); err != nil {
				return err
			}
		}
		if isWanted && repo.BlobID(content) == entry.ID {
			keep(entry.ID, content)
		}
	}
}
