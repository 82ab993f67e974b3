package repo

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// repositoryVariables make git ignore the folder that it is given. Git sets them for its hooks.
var repositoryVariables = []string{"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"}

// environmentFor is the environment in which git reads the repository that contains dir.
func environmentFor(dir string) []string {
	env := append(os.Environ(), "GIT_OPTIONAL_LOCKS=0")
	if filepath.Clean(dir) == "." {
		return env
	}
	return slices.DeleteFunc(env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repositoryVariables, name)
	})
}

// locate finds the working tree from any folder of it or of its git directory,
// and moves the clone there.
func (c *Clone) locate(ctx context.Context) error {
	// In a linked worktree or a submodule, .git is a file.
	if info, err := os.Stat(c.dir); err == nil && !info.IsDir() && filepath.Base(c.dir) == ".git" {
		c.dir = filepath.Dir(c.dir)
	}
	gitDir, err := c.git(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return fmt.Errorf("%s is not a git repository; name one with --repo (%w)", c.dir, err)
	}
	for _, folder := range []string{c.dir, likelyWorkTree(gitDir)} {
		c.workTree = c.workTreeRoot(ctx, folder, gitDir)
		if c.workTree != "" {
			c.dir = c.workTree
			return nil
		}
	}
	bare, err := c.git(ctx, "rev-parse", "--is-bare-repository")
	c.bare = bare == "true"
	return err
}

// likelyWorkTree is the folder whose .git is, or points at, a git directory.
func likelyWorkTree(gitDir string) string {
	// The git directory of a linked worktree records where that is.
	recorded, err := os.ReadFile(filepath.Join(gitDir, "gitdir"))
	if err != nil {
		return filepath.Dir(gitDir)
	}
	link := strings.TrimSuffix(string(recorded), "\n")
	if !filepath.IsAbs(link) {
		link = filepath.Join(gitDir, link)
	}
	return filepath.Dir(link)
}

// workTreeRoot returns the top of the working tree that contains a folder, or "" unless that belongs to gitDir.
func (c *Clone) workTreeRoot(ctx context.Context, folder, gitDir string) string {
	there := &Clone{dir: folder, env: c.env}
	both, _ := there.git(ctx, "rev-parse", "--absolute-git-dir", "--show-toplevel")
	top, same := strings.CutPrefix(both, gitDir+"\n")
	if !same {
		return ""
	}
	return top
}

// pathQuoter knows the only two characters that need an escape between git's quotes.
var pathQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// quotePath writes a path for one of git's lists, in which a colon would end it.
func quotePath(name string) string { return `"` + pathQuoter.Replace(name) + `"` }
