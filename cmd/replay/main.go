// Command replay scans every commit of a labelled history and reports how often
// the directly affected keys equal the labelled ones.
//
//	replay [--fingerprints] CLONE HISTORY.jsonl [COMMIT…]
//
// With commits, which may be abbreviated, it shows just those, in detail. With
// --fingerprints it compares those with the scan instead.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/repo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

// run gives the exit status: 1 if a target is missed, 2 if there is no answer.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	byFingerprint := len(args) > 0 && args[0] == "--fingerprints"
	if byFingerprint {
		args = args[1:]
	}
	if len(args) < 2 {
		fmt.Fprintln(stderr, "usage: replay [--fingerprints] CLONE HISTORY.jsonl [COMMIT…]")
		return 2
	}
	met, err := replayAll(ctx, args[0], args[1], args[2:], byFingerprint, stdout)
	switch {
	case err != nil:
		fmt.Fprintln(stderr, "replay:", err)
		return 2
	case !met:
		return 1
	}
	return 0
}

func replayAll(ctx context.Context, dir, history string, named []string, byFingerprint bool, out io.Writer) (met bool, err error) {
	labels, err := readLabels(history, named)
	if err != nil {
		return false, err
	}
	clone, err := repo.Open(ctx, dir)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, clone.Close()) }()
	if byFingerprint {
		return true, replayFingerprints(ctx, clone, labels, out)
	}

	// Each commit is written out at once, so that its catalogs can be freed.
	scores, reports := make([]score, len(labels)), make([]strings.Builder, len(labels))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, label := range labels {
		group.Go(func() error {
			result, err := replay(ctx, clone, label)
			if err != nil {
				return err
			}
			scores[i] = result.score()
			result.writeDisagreement(&reports[i])
			if len(named) > 0 {
				result.writeDetail(&reports[i])
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return false, err
	}
	var total score
	for i := range labels {
		fmt.Fprint(out, reports[i].String())
		total.add(scores[i])
	}
	total.write(out)
	return total.meetsTargets(), nil
}
