package docs

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var ownPackage = regexp.MustCompile(`sweepbot/internal/(\w+)`)

// The manual lists the packages so that each imports only those above it, and
// ends with those that the bot must not link.
func TestImportsRunOneWay(t *testing.T) {
	var order []string
	for _, row := range regexp.MustCompile("(?m)^\\| (`[^|]*`) \\|").FindAllStringSubmatch(read(t, "architecture.md"), -1) {
		order = append(order, strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")...)
	}
	linked := order[:slices.Index(order, "fake")]
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "sweepbot/cmd/bot").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, "sweepbot/internal/") {
			continue
		}
		names := ownPackage.FindAllStringSubmatch(line, -1)
		for _, name := range names {
			if at := slices.Index(linked, name[1]); at < 0 || at > slices.Index(linked, names[0][1]) {
				t.Errorf("%s needs %s", names[0][1], name[1])
			}
		}
	}
}

func TestTheCoreKeepsItsBoundaries(t *testing.T) {
	backends := []string{"backend", "gitlab", "disagg"}
	for pkg, forbidden := range map[string][]string{
		"sweep":     append([]string{"commands", "yamldoc", "repo", "matrix", "diffscan", "github", "store"}, backends...),
		"store":     backends,
		"report":    backends,
		"reconcile": backends,
		"commands":  backends,
		"github":    {"store", "report", "commands"},
	} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "sweepbot/internal/"+pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, dependency := range ownPackage.FindAllStringSubmatch(string(out), -1) {
			if slices.Contains(forbidden, dependency[1]) {
				t.Errorf("%s needs %s", pkg, dependency[1])
			}
		}
	}
}

func TestTheTourShowsEveryStatus(t *testing.T) {
	tour := read(t, "architecture.md")
	for file, heading := range map[string]string{"run.go": "### A run", "task.go": "### A task", "sweep.go": "### A sweep"} {
		_, section, _ := strings.Cut(tour, heading)
		section, _, _ = strings.Cut(section, "\n#")
		statuses := regexp.MustCompile(`Status = "([a-z-]+)"`).FindAllStringSubmatch(read(t, "../internal/sweep/"+file), -1)
		if len(statuses) == 0 {
			t.Errorf("%s declares no status", file)
		}
		for _, status := range statuses {
			if !strings.Contains(section, status[1]) {
				t.Errorf("%q lacks the status %s", heading, status[1])
			}
		}
	}
}
