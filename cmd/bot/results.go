package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/report"
	"sweepbot/internal/results"
	"sweepbot/internal/store"
	"sweepbot/internal/words"
)

type resultsCommand struct {
	Import  importCommand  `cmd:"" help:"Store result files as baselines of the default branch."`
	Compare compareCommand `cmd:"" help:"Judge result files against the baselines, and store nothing."`
	Export  exportCommand  `cmd:"" help:"Print every stored result."`
}

// resultsFlags name one repository's part of the performance database.
type resultsFlags struct {
	Database   string `required:"" env:"SWEEPBOT_DATABASE" placeholder:"URL" help:"A SQLite file or a postgres:// URL."`
	Repository string `required:"" placeholder:"OWNER/NAME" help:"The repository that the results belong to."`
}

var (
	repositoryName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)
	commitName     = regexp.MustCompile(`^[[:alnum:]]{1,64}$`)
)

func (f resultsFlags) open(ctx context.Context) (*store.Store, error) {
	if !repositoryName.MatchString(f.Repository) {
		return nil, fmt.Errorf("--repository is OWNER/NAME, not %q", f.Repository)
	}
	return store.Open(ctx, f.Database)
}

// absent tells of a database that is not there, which only an import may make.
func (f resultsFlags) absent() error {
	if _, err := os.Stat(f.Database); errors.Is(err, fs.ErrNotExist) && !strings.Contains(f.Database, "://") {
		return fmt.Errorf("there is no database %q; correct --database, or make it with bot results import", f.Database)
	}
	return nil
}

// warnIfUnknown points out a repository with no results, which may be a misspelling. In a
// database that has none at all, that is worth telling only to a command that needs some.
func (f resultsFlags) warnIfUnknown(ctx context.Context, db *store.Store, term console, needsResults bool) error {
	if known, err := db.HasResults(ctx, f.Repository); known || err != nil {
		return err
	}
	others, err := db.RepositoriesWithResults(ctx)
	switch {
	case others != nil:
		fmt.Fprintf(term.err, "bot: warning: %s has no results yet; the database has results of %s\n", f.Repository, report.Printable(words.List(others, 20)))
	case err == nil && needsResults:
		fmt.Fprintf(term.err, "bot: warning: %s has no results yet, and nor has any other repository; store some with bot results import\n", f.Repository)
	}
	return err
}

// resultFiles are the files that a command reads.
type resultFiles struct {
	ExpName string   `placeholder:"NAME" help:"The workload of rows with no isl and osl, such as dsr1_1k1k (default: from a file name such as agg_dsr1_1k1k.json)."`
	Files   []string `arg:"" name:"file" help:"JSON or JSON Lines files of result rows, such as agg_bmk.json."`
}

// read gives the rows of each file.
func (f resultFiles) read() ([][]results.Row, error) {
	files := make([][]results.Row, len(f.Files))
	for i, name := range f.Files {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		files[i], err = results.ReadFile(filepath.ToSlash(name), f.ExpName, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, refusedError{err}
		}
	}
	return files, nil
}

type importCommand struct {
	resultsFlags
	Commit string     `required:"" placeholder:"SHA" help:"The commit that was measured."`
	Time   commitTime `required:"" placeholder:"TIME" help:"The commit's time: a date, 2025-10-16T23:00:00Z, or as git prints it."`
	resultFiles
}

func (c importCommand) Run(ctx context.Context, term console) error {
	if !commitName.MatchString(c.Commit) {
		return fmt.Errorf("--commit is a commit's SHA, not %q", c.Commit)
	}
	files, err := c.read()
	if err != nil {
		return err
	}
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := c.warnIfUnknown(ctx, db, term, false); err != nil {
		return err
	}
	origin := results.Origin{Commit: strings.ToLower(c.Commit), CommitTime: c.Time.Time, MeasuredAt: time.Now()}
	for i, rows := range files {
		batch := results.ImportBatch(rows, origin)
		// A file that is imported again does not become its commit's newest run.
		first, err := db.MeasuredAt(ctx, c.Repository, batch.Source)
		if err != nil {
			return err
		}
		batch.MeasuredAt = cmp.Or(first, batch.MeasuredAt)
		if err := db.SaveResults(ctx, c.Repository, batch, time.Now()); err != nil {
			return err
		}
		fmt.Fprintf(term.out, "Stored %s of %s.\n", words.Count(len(rows), "result"), report.Printable(c.Files[i]))
	}
	return db.AnnounceImport(ctx, c.Repository, origin.CommitTime, report.SweepCheckKind, time.Now())
}

type compareCommand struct {
	resultsFlags
	Format string `default:"text" enum:"text,json" help:"text or json."`
	resultFiles
}

func (c compareCommand) Run(ctx context.Context, term console) error {
	files, err := c.read()
	if err != nil {
		return err
	}
	current := results.Keyless(slices.Concat(files...))
	history, err := c.history(ctx, current, term)
	if err != nil {
		return err
	}
	comparison := results.Compare(current, history, nil)
	if c.Format == "json" {
		return term.printJSON(comparison)
	}
	_, err = fmt.Fprint(term.out, report.ComparisonText(comparison))
	return err
}

func (c compareCommand) history(ctx context.Context, current []results.Measurement, term console) ([]results.Measurement, error) {
	// Before the first import there is no database, and so no baseline.
	if absent := c.absent(); absent != nil {
		_, err := fmt.Fprintln(term.err, "bot: warning:", absent)
		return nil, err
	}
	db, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if err := c.warnIfUnknown(ctx, db, term, true); err != nil {
		return nil, err
	}
	return db.Baselines(ctx, c.Repository, current, time.Time{}, 0)
}
