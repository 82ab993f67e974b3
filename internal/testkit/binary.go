package testkit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// binaries is the folder of what the tests build.
var binaries string

// Main is the TestMain of a package that calls Bot.
func Main(m *testing.M) {
	var err error
	binaries, err = os.MkdirTemp("", "sweepbot-tests-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaries)
	m.Run()
}

var buildBot = sync.OnceValues(func() (string, error) {
	path := filepath.Join(binaries, "bot")
	build := exec.Command("go", "build", "-o", path, "sweepbot/cmd/bot")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return path, nil
})

// Bot returns the path of the binary as it is shipped, which is built once.
func Bot(t testing.TB) string {
	t.Helper()
	path, err := buildBot()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
