// Command bot is sweepbot: the GitHub App, and the same answers for a local clone.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"sweepbot/internal/report"
)

// The exit statuses other than success.
const (
	statusRefused = 1
	statusMisuse  = 2
)

type cli struct {
	Check          checkCommand    `cmd:"" help:"Check that the changelog covers every config key that a branch affects."`
	Plan           planCommand     `cmd:"" help:"Show what a /sweep comment would start."`
	Explain        explainCommand  `cmd:"" help:"List the files that a config key reaches, or the keys that reach a file."`
	Matrix         matrixCommand   `cmd:"" passthrough:"" help:"Print jobs as the repository's generator does, from the same arguments."`
	MergeChangelog mergeCommand    `cmd:"" help:"Merge two versions of the changelog, as a git merge driver."`
	Results        resultsCommand  `cmd:"" help:"Import, compare and export benchmark results."`
	Pipeline       pipelineCommand `cmd:"" help:"Generate or run the multi-node test pipeline."`

	Operator operatorCommands `embed:""`
}

// console is where a command reads and writes.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func (c console) printJSON(value any) error {
	encoder := json.NewEncoder(c.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// refusedError ends the program with statusRefused. Any other error means misuse,
// or that there was no way to evaluate.
type refusedError struct{ error }

// errFailed is a failed check, which has already been printed.
var errFailed = refusedError{errors.New("the check failed")}

func main() {
	os.Exit(run(context.Background(), os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}

func run(ctx context.Context, args []string, term console) int {
	parser := kong.Must(&cli{}, kong.Name("bot"), kong.Writers(term.out, term.err),
		kong.Description("sweepbot tells which GPU benchmarks a pull request changes, and runs just those."),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(term))
	command, err := parser.Parse(args)
	if err != nil {
		err = fmt.Errorf("%w; see bot --help", err)
	} else {
		err = command.Run()
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, errFailed) {
		for line := range strings.Lines(err.Error()) {
			fmt.Fprintln(term.err, "bot:", strings.TrimSpace(report.Printable(line)))
		}
	}
	if _, refused := errors.AsType[refusedError](err); refused {
		return statusRefused
	}
	return statusMisuse
}
