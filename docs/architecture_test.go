package docs

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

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
	ours := regexp.MustCompile(`sweepbot/internal/(\w+)`)
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, "sweepbot/internal/") {
			continue
		}
		names := ours.FindAllStringSubmatch(line, -1)
		for _, name := range names {
			if at := slices.Index(linked, name[1]); at < 0 || at > slices.Index(linked, names[0][1]) {
				t.Errorf("%s needs %s", names[0][1], name[1])
			}
		}
	}
}
