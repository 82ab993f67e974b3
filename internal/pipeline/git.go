package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// commitReader reads files of the tested commit on the runner. Nothing is checked out, and
// only the files that are read are downloaded.
type commitReader struct {
	folder string
	env    []string
	commit string
	time   time.Time
}

func (c *Chain) repositoryAddress() string {
	return c.Source.Server.address(c.state.Variables[repositoryVariable])
}

// fetchCommit fetches the pinned commit, or else the branch. The caller must close the reader.
func (c *Chain) fetchCommit(ctx context.Context) (*commitReader, error) {
	folder, err := os.MkdirTemp("", "sweepbot-source-")
	if err != nil {
		return nil, err
	}
	r := &commitReader{folder: folder, env: append(c.Env.pairs(), "GIT_TERMINAL_PROMPT=0", "GIT_DIR="+folder)}
	revision := cmp.Or(c.state.Commit, c.state.Variables[branchVariable])
	if err := c.retry(ctx, func() error { return r.fetch(ctx, c.repositoryAddress(), revision) }); err != nil {
		r.close()
		return nil, fmt.Errorf("cannot fetch %s from %s; check %s and %s, which takes no short SHA: %w", revision, c.repositoryAddress(), repositoryVariable, branchVariable, err)
	}
	return r, nil
}

func (r *commitReader) close() { _ = os.RemoveAll(r.folder) }

func (r *commitReader) git(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Env = r.env
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, words.Clip(strings.Join(strings.Fields(stderr.String()), " "), 500))
	}
	return string(output), nil
}

func (r *commitReader) fetch(ctx context.Context, address, revision string) error {
	for _, args := range [][]string{
		{"init", "--quiet", "--bare"},
		{"config", "remote.origin.url", address},
		// Lists and configs are small, and so come at once.
		{"fetch", "--quiet", "--no-tags", "--depth=1", "--filter=blob:limit=16k", "origin", revision},
	} {
		_, err := r.git(ctx, args...)
		if err != nil && (strings.Contains(err.Error(), "couldn't find remote ref") || strings.Contains(err.Error(), "not our ref")) {
			return finalError{err}
		}
		if err != nil {
			return err
		}
	}
	line, err := r.git(ctx, "log", "-1", "--no-show-signature", "--format=%H %ct", "FETCH_HEAD^{commit}")
	if err != nil {
		return err
	}
	commit, stamp, _ := strings.Cut(strings.TrimSpace(line), " ")
	seconds, err := strconv.ParseInt(stamp, 10, 64)
	r.commit = commit
	r.time = time.Unix(seconds, 0).UTC()
	return err
}

// snapshot has the files at or below a path.
func (r *commitReader) snapshot(ctx context.Context, path string) (*repo.Snapshot, error) {
	listing, err := r.git(ctx, "ls-tree", "-r", "-z", "--full-tree", r.commit, "--", path)
	if err != nil {
		return nil, err
	}
	entries := map[string]repo.Entry{}
	for line := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(about); len(fields) == 3 {
			entries[name] = repo.Entry{Kind: repo.KindOf(fields[0]), ID: fields[2]}
		}
	}
	return repo.NewSnapshot(r.commit, entries, func(id string) ([]byte, error) { return r.blob(ctx, id) }, repo.NewCache(repo.MaxFileSize)), nil
}

func (r *commitReader) blob(ctx context.Context, id string) ([]byte, error) {
	text, err := r.git(ctx, "cat-file", "-s", id)
	if err != nil {
		return nil, err
	}
	if size, _ := strconv.Atoi(strings.TrimSpace(text)); size > repo.MaxFileSize {
		return nil, repo.ErrTooLarge
	}
	content, err := r.git(ctx, "cat-file", "blob", id)
	return []byte(content), err
}

// readText reads a file of a snapshot, and says what to do where it is missing.
func readText(tree *repo.Snapshot, name, advice string) (string, error) {
	content, err := tree.Read(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the commit %.12s has no file %s; %s", tree.Commit(), name, advice)
	}
	return string(content), err
}
