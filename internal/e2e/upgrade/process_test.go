package upgrade

import (
	"archive/zip"
	"bufio"
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"sweepbot/internal/fake"
	"sweepbot/internal/testkit"
)

// release is the commit whose databases must keep working.
const release = "ab19aa7"

func TestMain(m *testing.M) { testkit.Main(m) }

// buildRelease builds the released binary from git history, and returns its path.
func buildRelease(t *testing.T) string {
	t.Helper()
	git := func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "git", append([]string{"-C", testkit.Root()}, args...)...)
	}
	found := output(t, git("rev-list", "--ignore-missing", "--max-count=1", release))
	if len(found) == 0 {
		t.Skipf("this clone lacks the released commit %s; get it with git fetch --unshallow", release)
	}
	archive := output(t, git("archive", "--format=zip", "-0", release))
	files := must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))(t)
	source := t.TempDir()
	succeed(t, os.CopyFS(source, files))

	binary := filepath.Join(t.TempDir(), "bot")
	build := exec.CommandContext(t.Context(), "go", "build", "-o", binary, "./cmd/bot")
	build.Dir = source
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // As in testkit.Bot, so that both builds share compiled dependencies.
	output(t, build)
	return binary
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout
}

// process is a running `bot serve`.
type process struct {
	binary string
	// url is where it listens.
	url string
	// stop sends SIGTERM, and waits for the process to end.
	stop func() error
}

// serve starts a binary on the world's database, and points the webhooks at it.
func (w *world) serve(t *testing.T, binary string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, "serve", "--listen", "127.0.0.1:0", "--database", w.database, "--public-url", publicURL)
	cmd.Env = w.github.Env()
	for name, value := range w.gitlab.Env(fake.Repository) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	log := must(cmd.StderrPipe())(t)
	succeed(t, cmd.Start())

	listening := make(chan string, 1)
	var reading sync.WaitGroup
	reading.Go(func() {
		defer close(listening)
		followLog(t, bufio.NewScanner(log), listening)
	})
	stop := sync.OnceValue(func() error {
		w.github.SetWebhookURL("")
		w.gitlab.SetWebhook("")
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
		reading.Wait()
		return cmd.Wait()
	})
	t.Cleanup(func() { _ = stop() }) // The end of the test's context has killed it.

	address, started := <-listening
	if !started {
		t.Fatalf("bot serve ended: %v", stop())
	}
	w.bot = process{binary: binary, url: "http://" + address, stop: stop}
	w.github.SetWebhookURL(w.bot.url + "/api/github/hook")
	w.gitlab.SetWebhook(w.bot.url + "/api/gitlab/hook")
}

// followLog sends the address that the server listens on, and copies its warnings and errors to the test's log.
func followLog(t *testing.T, lines *bufio.Scanner, listening chan<- string) {
	for lines.Scan() {
		var entry struct {
			Level   string `json:"level"`
			Message string `json:"message"`
			Address string `json:"address"`
		}
		err := json.Unmarshal(lines.Bytes(), &entry)
		switch {
		case err != nil || entry.Level != "info":
			t.Log(lines.Text())
		case entry.Message == "Listening":
			listening <- entry.Address
		}
	}
}

// export returns the stored results, as the binary that served last prints them.
func (w *world) export(t *testing.T) []map[string]any {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), w.bot.binary, "results", "export", "--format", "json", "--database", w.database, "--repository", fake.Repository)
	var export struct {
		Results []map[string]any `json:"results"`
	}
	succeed(t, json.Unmarshal(output(t, cmd), &export))
	return export.Results
}
