package fake

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/lists"

	"github.com/google/go-github/v60/github"
)

const base64LineLength = 60

// resolve finds the commit that a branch, tag or SHA names.
func (g *GitHub) resolve(ref string) (commit, error) {
	return g.git.commit(cmp.Or(g.branches[strings.TrimPrefix(ref, "refs/heads/")], g.tags[strings.TrimPrefix(ref, "refs/tags/")], ref))
}

// ReadFile returns a file's content at a branch or commit.
func (g *GitHub) ReadFile(ref, name string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	_, content, err := g.git.object("blob", cmp.Or(g.branches[ref], ref)+":"+name)
	if err != nil {
		return "", fmt.Errorf("read %s at %s: %w", name, ref, err)
	}
	return string(content), nil
}

// Commit is what a test can read of a commit.
type Commit struct {
	SHA, Message, Author string
	Parents              []string
}

// ReadCommit returns the commit that a branch or SHA names.
func (g *GitHub) ReadCommit(ref string) (Commit, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	found, err := g.resolve(ref)
	if err != nil {
		return Commit{}, fmt.Errorf("read commit %s: %w", ref, err)
	}
	return Commit{SHA: found.sha, Message: found.message, Author: found.author.name, Parents: found.parents}, nil
}

// FileMode returns a file's mode at a branch or commit, such as 100755.
func (g *GitHub) FileMode(ref, name string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entries, err := g.git.tree(cmp.Or(g.branches[ref], ref), true)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(entries, func(e treeEntry) bool { return e.path == name })
	if i < 0 {
		return "", fmt.Errorf("read %s at %s: %w", name, ref, errNotFound)
	}
	return entries[i].mode, nil
}

func (g *GitHub) getRef(c *call) (reply, error) {
	ref := c.PathValue("ref")
	branch, isBranch := strings.CutPrefix(ref, "heads/")
	sha := g.branches[branch]
	if !isBranch || sha == "" {
		return reply{}, errNotFound
	}
	return ok(github.Reference{
		Ref: new("refs/" + ref), NodeID: nodeID(ref), URL: g.apiLink("/git/refs/%s", ref),
		Object: &github.GitObject{Type: new("commit"), SHA: &sha, URL: g.apiLink("/git/commits/%s", sha)},
	}), nil
}

func (g *GitHub) getBlob(c *call) (reply, error) {
	id, content, err := g.git.object("blob", c.PathValue("sha"))
	if err != nil {
		return reply{}, err
	}
	if strings.Contains(c.Header.Get("Accept"), ".raw") {
		c.header.Set("Content-Type", "application/vnd.github.raw")
		return ok(content), nil
	}
	var lines strings.Builder
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, content), base64LineLength) {
		lines.Write(line)
		lines.WriteByte('\n')
	}
	return ok(github.Blob{
		SHA: &id, NodeID: nodeID(id), URL: g.apiLink("/git/blobs/%s", id),
		Size: new(len(content)), Encoding: new("base64"), Content: new(lines.String()),
	}), nil
}

func (g *GitHub) getTree(c *call) (reply, error) {
	ref := c.PathValue("ref")
	id, _, err := g.git.object("tree", cmp.Or(g.branches[ref], ref)+"^{tree}")
	if err != nil {
		return reply{}, err
	}
	// Any value means yes, even "0".
	recursive := c.query.Has("recursive")
	body, err := g.treeJSON(id, recursive)
	return ok(body), err
}

type treeJSON struct {
	SHA       string              `json:"sha"`
	Tree      []*github.TreeEntry `json:"tree"`
	Truncated bool                `json:"truncated"`
}

func (g *GitHub) treeJSON(id string, recursive bool) (treeJSON, error) {
	entries, err := g.git.tree(id, recursive)
	truncated := recursive && len(entries) > g.options.TreeLimit
	if truncated {
		entries = entries[:g.options.TreeLimit]
	}
	return treeJSON{id, lists.Map(entries, treeEntryJSON), truncated}, err
}

func treeEntryJSON(e treeEntry) *github.TreeEntry {
	entry := &github.TreeEntry{SHA: &e.id, Path: &e.path, Mode: &e.mode, Type: &e.kind}
	if e.kind == "blob" {
		entry.Size = &e.size
	}
	return entry
}

func (g *GitHub) getCommit(c *call) (reply, error) {
	found, err := g.git.commit(c.PathValue("sha"))
	return ok(g.gitCommitJSON(found)), err
}

func (g *GitHub) downloadTarball(c *call) (reply, error) {
	const linkLife, shortSHA = 5 * time.Minute, 7
	found, err := g.resolve(c.PathValue("ref"))
	if err != nil {
		return reply{}, err
	}
	folder := g.owner + "-" + g.name + "-" + found.sha[:shortSHA]
	archive, err := g.git.archive(found.sha, folder)
	if err != nil {
		return reply{}, err
	}
	return g.redirect(c, download{RouteTarballLink, folder + ".tar.gz", "application/x-gzip", archive, g.now().Add(linkLife)})
}

func (g *GitHub) putContents(c *call) (reply, error) {
	var request github.RepositoryContentFileOptions
	if err := c.decode(&request); err != nil {
		return reply{}, err
	}
	name, branch := c.PathValue("path"), cmp.Or(request.GetBranch(), g.defaultBranch)
	tip, exists := g.branches[branch]
	if !exists {
		return reply{}, refuse(http.StatusNotFound, "Branch %s not found", branch)
	}
	old, _, err := g.git.object("blob", tip+":"+name)
	switch {
	case err != nil && !errors.Is(err, errNotFound):
		return reply{}, err
	case request.GetMessage() == "":
		return reply{}, invalid(`Invalid request. "message" wasn't supplied.`)
	case old != "" && request.SHA == nil:
		return reply{}, invalid(`Invalid request. "sha" wasn't supplied.`)
	case old != request.GetSHA():
		return reply{}, refuse(http.StatusConflict, "%s does not match %s", name, request.GetSHA())
	}
	change := Change{Message: request.GetMessage(), Files: map[string]string{name: string(request.Content)}}
	sha, err := g.moveBranch(branch, change, BotLogin)
	if err != nil {
		return reply{}, err
	}
	written, commitErr := g.git.commit(sha)
	blob, _, blobErr := g.git.object("blob", sha+":"+name)
	answer := ok(struct {
		Content github.RepositoryContent `json:"content"`
		Commit  gitCommitJSON            `json:"commit"`
	}{github.RepositoryContent{Type: new("file"), Name: new(path.Base(name)), Path: &name, SHA: &blob}, g.gitCommitJSON(written)})
	if old == "" {
		answer.status = http.StatusCreated
	}
	return answer, cmp.Or(commitErr, blobErr)
}

type gitCommitJSON struct {
	github.Commit
	Parents      []github.Commit `json:"parents"`
	Tree         github.Commit   `json:"tree"` // Only its SHA and URL.
	Verification struct {
		Verified   bool   `json:"verified"`
		Reason     string `json:"reason"`
		Signature  null   `json:"signature"`
		Payload    null   `json:"payload"`
		VerifiedAt null   `json:"verified_at"`
	} `json:"verification"`
}

func (g *GitHub) gitCommitJSON(c commit) gitCommitJSON {
	links := func(sha string) github.Commit {
		return github.Commit{SHA: &sha, URL: g.apiLink("/git/commits/%s", sha), HTMLURL: g.webLink("/commit/%s", sha)}
	}
	body := gitCommitJSON{
		Commit:  links(c.sha),
		Parents: lists.Map(c.parents, links),
		Tree:    github.Commit{SHA: &c.tree, URL: g.apiLink("/git/trees/%s", c.tree)},
	}
	body.NodeID = nodeID(c.sha)
	body.Message = &c.message
	body.CommentCount = new(0)
	body.Author = signatureJSON(c.author)
	body.Committer = signatureJSON(c.committer)
	body.Verification.Reason = "unsigned"
	return body
}

func signatureJSON(s signature) *github.CommitAuthor {
	return &github.CommitAuthor{Name: &s.name, Email: &s.email, Date: stamp(s.when)}
}

type commitJSON struct {
	github.RepositoryCommit
	Commit    gitCommitJSON   `json:"commit"`
	Parents   []github.Commit `json:"parents"`
	Author    null            `json:"author"`
	Committer null            `json:"committer"`
}

func (g *GitHub) commitJSON(c commit) commitJSON {
	inner := g.gitCommitJSON(c)
	return commitJSON{Commit: inner, Parents: inner.Parents, RepositoryCommit: github.RepositoryCommit{
		SHA: &c.sha, NodeID: inner.NodeID, HTMLURL: inner.HTMLURL,
		URL: g.apiLink("/commits/%s", c.sha), CommentsURL: g.apiLink("/commits/%s/comments", c.sha),
	}}
}
