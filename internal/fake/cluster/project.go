package cluster

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"
)

// Repository is the made-up project that the pipeline tests, and TestsFolder its harness.
const (
	Repository  = "example/llm"
	TestsFolder = "tests/disagg"
)

// The project's tests. Each runs a Slurm job on two nodes.
const (
	// Steady passes, and Flaky fails the first time in each chain. They are the default list, with OnlyGB300.
	Steady    = "disagg_perf_heron_1k1k"
	Flaky     = "disagg_perf_wren_1k1k"
	OnlyGB300 = "disagg_perf_heron_8k1k"
	// Held runs for as long as the file "hold-test" is in the storage.
	Held = "disagg_perf_held"
	// Failing always fails, TooLarge asks for more nodes than there are, and Forgotten is never run or reported.
	Failing   = "disagg_perf_failing"
	TooLarge  = "disagg_perf_too-large"
	Forgotten = "disagg_perf_forgotten"
)

// ProjectFiles are those of the project's default branch, but for the file that names its image.
func ProjectFiles() map[string]string {
	project := map[string]string{}
	_ = fs.WalkDir(files, "project", func(name string, _ fs.DirEntry, _ error) error { // The files are embedded.
		if content, err := files.ReadFile(name); err == nil {
			project[strings.TrimPrefix(name, "project/")] = string(content)
		}
		return nil
	})
	for _, id := range []string{Steady, Flaky, OnlyGB300, Held, Failing, TooLarge, Forgotten} {
		gpus := "GB200, GB300"
		if id == OnlyGB300 {
			gpus = "GB300"
		}
		config := fmt.Sprintf("%s/test_configs/disagg/perf/%s.yaml", TestsFolder, strings.TrimPrefix(id, "disagg_perf_"))
		project[config] = "metadata:\n  supported_gpus: [" + gpus + "]\n"
	}
	return project
}

func (c *Cluster) makeProject(ctx context.Context) error {
	if _, err := c.Run(ctx, "git", "init", "--quiet", "--bare", c.path("git", Repository+".git")); err != nil {
		return err
	}
	image, err := c.PushImage(ctx, "latest", "arm64")
	if err != nil {
		return err
	}
	_, err = c.Push(ctx, "main", map[string]string{"images.properties": "# The images of this commit\nLLM_SBSA_DOCKER_IMAGE=" + image + "\n"})
	return err
}

// Push makes a branch from main that has the project with some files replaced, or removed where their content is "". It returns the commit.
func (c *Cluster) Push(ctx context.Context, branch string, changes map[string]string) (string, error) {
	clone, err := os.MkdirTemp(c.Folder, "clone-")
	if err != nil {
		return "", err
	}
	project := ProjectFiles()
	maps.Copy(project, changes)
	for name, content := range project {
		if content == "" {
			continue
		}
		if err := c.write(strings.TrimPrefix(clone, c.Folder)+"/"+name, content); err != nil {
			return "", err
		}
	}
	git := func(args ...string) []string {
		return append([]string{"git", "-C", clone, "-c", "user.name=Example", "-c", "user.email=example@example.com"}, args...)
	}
	origin := c.path("git", Repository+".git")
	commands := [][]string{git("init", "--quiet")}
	if branch != "main" {
		commands = append(commands, git("fetch", "--quiet", origin, "main"), git("reset", "--soft", "FETCH_HEAD"))
	}
	commands = append(commands, git("add", "--all"), git("commit", "--quiet", "--allow-empty", "--message", branch),
		git("push", "--quiet", "--force", origin, "HEAD:refs/heads/"+branch))
	if err := c.runAll(ctx, commands...); err != nil {
		return "", err
	}
	return c.Run(ctx, "git", "-C", clone, "rev-parse", "HEAD")
}

// GitFolder holds the repositories, as OWNER/NAME.git.
func (c *Cluster) GitFolder() string { return c.path("git") }

const profiles = `source:
  repository: %[1]s
  server: file://%[2]s
  image-file: images.properties
  wheels: http://%[3]s/artifactory/llm/{channel}/{build}/{arch}-linux-gnu/llm-*.whl
variables:
  DISAGG_MULTI_NODE_TEST_LIST: testlist/default.txt
  INSTALL_MODE: source
  FAILED_RERUN: 1
stages:
  build: {command: bash build.sh}
  setup: {command: mkdir "$ENV_DIR/bin" && install harness.sh "$ENV_DIR/bin/harness"}
  test: {folder: %[4]s, command: harness}
clusters:
  GB200:
    runner: gateway
    host: 127.0.0.1
    port: %[5]d
    host-key: %[6]s
    user: %[7]s
    partition: batch
    storage: %[8]s
    architecture: aarch64
  GB300:
    runner: login-node
    transport: local
    partition: batch
    storage: %[8]s
    architecture: aarch64
`

// Profiles is a profiles file with two chains on this cluster: GB200 by SSH, and GB300 on the login node.
// With a relay, SSH goes through that.
func (c *Cluster) Profiles(storage string, relay *Relay) string {
	port := c.sshPort
	if relay != nil {
		port = relay.Port()
	}
	return fmt.Sprintf(profiles, Repository, c.GitFolder(), c.services, TestsFolder, port, c.hostKey, c.user, storage)
}
