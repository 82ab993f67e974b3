package fake

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/repo"
)

const snapshotCacheSize = 64 << 20

// gitStore is a scratch bare repository. It is not safe for concurrent use.
type gitStore struct {
	dir      string
	cache    *repo.Cache
	answers  map[string]string // By command line.
	batch    *exec.Cmd
	requests io.WriteCloser
	replies  *bufio.Reader
}

// openGit makes a repository that borrows the objects of source, if there is
// one, and returns the commit that base names there.
func openGit(ctx context.Context, source, base string) (s *gitStore, commit string, err error) {
	dir, err := os.MkdirTemp("", "sweepbot-github-")
	if err != nil {
		return nil, "", err
	}
	s = &gitStore{dir: dir, cache: repo.NewCache(snapshotCacheSize), answers: map[string]string{}}
	_, err = s.run("init", "--quiet", "--bare", "--template=")
	if err == nil && source != "" {
		commit, err = s.borrow(ctx, source, base)
	}
	if err == nil {
		err = s.startBatch()
	}
	if err != nil {
		return nil, "", errors.Join(err, os.RemoveAll(dir))
	}
	return s, commit, nil
}

func (s *gitStore) borrow(ctx context.Context, source, base string) (string, error) {
	inSource := func(args ...string) (string, error) {
		return output(exec.CommandContext(ctx, "git", append([]string{"-C", source, "rev-parse"}, args...)...))
	}
	gitDir, err := inSource("--path-format=absolute", "--git-common-dir")
	if err != nil {
		return "", fmt.Errorf("%s is not a git repository: %w", source, err)
	}
	commit, err := inSource("--verify", "--quiet", "--end-of-options", base+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("%q names no commit in %s; check the spelling, or fetch it", base, source)
	}
	// Without a shallow clone's list of cut-off commits, git would look for their parents.
	shallow, err := os.ReadFile(filepath.Join(gitDir, "shallow"))
	if err == nil {
		err = os.WriteFile(filepath.Join(s.dir, "shallow"), shallow, 0o600) //nolint:gosec // The path is our own.
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	alternates := filepath.Join(s.dir, "objects", "info", "alternates")
	return commit, os.WriteFile(alternates, []byte(filepath.Join(gitDir, "objects")+"\n"), 0o600)
}

func (s *gitStore) startBatch() (err error) {
	s.batch = s.command("cat-file", "--batch")
	s.requests, err = s.batch.StdinPipe()
	if err != nil {
		return err
	}
	replies, err := s.batch.StdoutPipe()
	if err != nil {
		return err
	}
	s.replies = bufio.NewReader(replies)
	return s.batch.Start()
}

func (s *gitStore) close() error {
	return errors.Join(s.requests.Close(), s.batch.Wait(), os.RemoveAll(s.dir))
}

// command runs apart from the user's configuration. It takes no context, since
// what a request has begun must finish even when its client is gone.
func (s *gitStore) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), "git", args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	cmd.Env = append(cmd.Env, "GIT_DIR="+s.dir, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	cmd.Dir = s.dir
	return cmd
}

func (s *gitStore) run(args ...string) (string, error) { return output(s.command(args...)) }

// ask is run for a question about objects named by their ids, whose answer never changes.
func (s *gitStore) ask(args ...string) (string, error) {
	question := strings.Join(args, " ")
	if answer, known := s.answers[question]; known {
		return answer, nil
	}
	answer, err := s.run(args...)
	if err == nil {
		s.answers[question] = answer
	}
	return answer, err
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s: %s (%w)", strings.Join(cmd.Args, " "), bytes.TrimSpace(exit.Stderr), err)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// saidNo reports whether git gave a negative answer rather than failed.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

var objectName = regexp.MustCompile(`^[0-9a-f]{7,40}(?:\^\{tree\}|:[^\n]+)?$`)

// object reads SHA, SHA^{tree} or SHA:PATH. One of another kind is errNotFound.
func (s *gitStore) object(kind, name string) (id string, content []byte, err error) {
	if !objectName.MatchString(name) {
		return "", nil, errNotFound
	}
	if _, err := fmt.Fprintln(s.requests, name); err != nil {
		return "", nil, err
	}
	header, err := s.replies.ReadString('\n')
	if err != nil {
		return "", nil, err
	}
	var found string
	var size int
	if _, err := fmt.Sscanf(header, "%s %s %d\n", &id, &found, &size); err != nil {
		return "", nil, errNotFound
	}
	content = make([]byte, size+1) // Git ends each object with a newline.
	if _, err := io.ReadFull(s.replies, content); err != nil {
		return "", nil, err
	}
	if found != kind {
		return "", nil, errNotFound
	}
	return id, content[:size], nil
}

type signature struct {
	name, email string
	when        time.Time
}

type commit struct {
	sha, tree, message string
	parents            []string
	author, committer  signature
}

func (s *gitStore) commit(sha string) (commit, error) {
	sha, content, err := s.object("commit", sha)
	head, message, _ := strings.Cut(string(content), "\n\n")
	c := commit{sha: sha, message: strings.TrimSuffix(message, "\n")}
	for line := range strings.SplitSeq(head, "\n") {
		switch field, value, _ := strings.Cut(line, " "); field {
		case "tree":
			c.tree = value
		case "parent":
			c.parents = append(c.parents, value)
		case "author":
			c.author = parseSignature(value)
		case "committer":
			c.committer = parseSignature(value)
		}
	}
	return c, err
}

// parseSignature reads "NAME <EMAIL> SECONDS ZONE".
func parseSignature(text string) signature {
	name, rest, _ := strings.Cut(text, " <")
	email, rest, _ := strings.Cut(rest, "> ")
	seconds, _, _ := strings.Cut(rest, " ")
	unix, _ := strconv.ParseInt(seconds, 10, 64)
	return signature{name, email, time.Unix(unix, 0).UTC()}
}

type treeEntry struct {
	mode, kind, id, path string
	size                 int
}

func (s *gitStore) tree(id string, recursive bool) ([]treeEntry, error) {
	args := []string{"ls-tree", "-l", "-z"}
	if recursive {
		args = append(args, "-r", "-t")
	}
	listing, err := s.ask(append(args, id)...)
	var entries []treeEntry
	for line := range strings.SplitSeq(listing, "\x00") {
		meta, path, _ := strings.Cut(line, "\t")
		if f := strings.Fields(meta); len(f) == 4 {
			size, _ := strconv.Atoi(f[3]) // Only a blob has one.
			entries = append(entries, treeEntry{f[0], f[1], f[2], path, size})
		}
	}
	return entries, err
}

func (s *gitStore) snapshot(sha string) (*repo.Snapshot, error) {
	listing, err := s.tree(sha, true)
	entries := map[string]repo.Entry{}
	for _, e := range listing {
		if e.kind != "tree" {
			entries[e.path] = repo.Entry{Kind: repo.KindOf(e.mode), ID: e.id, Size: int64(e.size)}
		}
	}
	return repo.NewSnapshot(sha, entries, func(id string) ([]byte, error) {
		_, content, err := s.object("blob", id)
		return content, err
	}, s.cache), err
}

// archive packs a commit's files as a .tar.gz, within one folder.
func (s *gitStore) archive(sha, folder string) ([]byte, error) {
	return s.command("archive", "--format=tar.gz", "--prefix="+folder+"/", sha).Output()
}
