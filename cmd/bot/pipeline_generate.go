package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"sweepbot/internal/pipeline"
)

type generateCommand struct {
	profilesFlag
	Check bool   `help:"Write nothing, and fail if the file is not what the profiles give."`
	File  string `arg:"" optional:"" help:"The CI file (default: standard output, or with --check .gitlab-ci.yml)."`
}

func (c generateCommand) Run(ctx context.Context, term console) error {
	profiles, err := c.load()
	if err != nil {
		return err
	}
	text := pipeline.Generate(profiles, pathInRepository(ctx, c.Profiles))
	if c.File == "" && !c.Check {
		_, err := fmt.Fprint(term.out, text)
		return err
	}
	file := cmp.Or(c.File, ".gitlab-ci.yml")
	content, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// git may have checked the file out with CRLF.
	present := strings.ReplaceAll(strings.TrimPrefix(string(content), "\ufeff"), "\r\n", "\n")
	switch {
	case present == text:
		_, err := fmt.Fprintf(term.out, "%s is up to date.\n", file)
		return err
	case c.Check:
		return refusedError{fmt.Errorf("%s is missing or stale; run bot pipeline generate --profiles %s %[1]s, and commit it", file, c.Profiles)}
	case present != "" && !strings.Contains(present, pipeline.GeneratedMark):
		return fmt.Errorf("%s was not generated, and is left as it is; name another file and include that, or remove this one", file)
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil { //nolint:gosec // The umask decides, as for any folder of a clone.
		return err
	}
	if err := replaceWithin(filepath.Dir(file), filepath.Base(file), []byte(text)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(term.out, "Wrote %s.\n", file)
	return err
}

// pathInRepository is a file's path from the root of its clone, where jobs start. Outside a clone it stays as typed.
func pathInRepository(ctx context.Context, file string) string {
	prefix, err := exec.CommandContext(ctx, "git", "-C", filepath.Dir(file), "rev-parse", "--show-prefix").Output()
	if err != nil {
		return filepath.ToSlash(filepath.Clean(file))
	}
	return path.Join(strings.TrimSuffix(string(prefix), "\n"), filepath.Base(file))
}
