package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// outcome is what a commit does to a point: whether the scan calls it direct, and whether its fingerprint differs.
type outcome struct{ isDirect, differs bool }

// replayFingerprints reports how often a commit changes a point's fingerprint exactly
// when the scan calls the point direct. It has no target, so it never fails on a count.
func replayFingerprints(ctx context.Context, clone *repo.Clone, labels []label, out io.Writer) error {
	total, agreeing := map[outcome]int{}, 0
	for _, l := range labels {
		base, errBase := clone.Snapshot(ctx, l.Parent)
		head, errHead := clone.Snapshot(ctx, l.Commit)
		if err := errors.Join(errBase, errHead); err != nil {
			return err
		}
		keys, err := compareFingerprints(base, head)
		if err != nil {
			return err
		}
		for o, ofPoints := range keys {
			total[o] += len(ofPoints)
		}
		kept, stale := keys[outcome{isDirect: true}], keys[outcome{differs: true}]
		if kept == nil && stale == nil {
			agreeing++
			continue
		}
		fmt.Fprintf(out, "%.9s: direct but equal: [%s]; not direct but different: [%s]\n", l.Commit, listKeys(kept), listKeys(stale))
	}
	fmt.Fprintf(out, "commits that agree on every point: %d of %d\n", agreeing, len(labels))
	fmt.Fprintf(out, "direct points: %d differ, %d do not\n", total[outcome{true, true}], total[outcome{true, false}])
	fmt.Fprintf(out, "other points: %d differ, %d do not\n", total[outcome{false, true}], total[outcome{false, false}])
	return nil
}

func listKeys(keys []string) string {
	return words.List(slices.Compact(slices.Sorted(slices.Values(keys))), 3)
}

// compareFingerprints lists the key of each point under its outcome. It takes every
// point of the direct keys, and the first of each other key. It skips indirect points
// that may differ either way: advisory ones, and all if a changed file is unreached.
func compareFingerprints(base, head *repo.Snapshot) (map[outcome][]string, error) {
	change, errChange := diffscan.Scan(base, head, repo.DefaultSettings())
	before, errBefore := diffscan.Scan(base, base, repo.DefaultSettings())
	if err := errors.Join(errChange, errBefore); err != nil {
		return nil, err
	}
	isDirect, olds := map[matrix.Point]bool{}, []matrix.Point(nil)
	for _, point := range sample(change) {
		isDirect[point] = false
		if config := before.Head.Config(point.Config.Key); config != nil {
			olds = append(olds, slices.DeleteFunc(config.Points(), func(p matrix.Point) bool { return p.Shape != point.Shape || p.Conc != point.Conc })...)
		}
	}
	for _, key := range change.Direct {
		for _, point := range key.Points() {
			isDirect[point] = true
		}
	}
	isAdvisory := map[matrix.Point]bool{}
	for _, key := range change.Advisory {
		for _, point := range key.Points() {
			isAdvisory[point] = true
		}
	}
	was, errBefore := before.Fingerprints(olds)
	is, errAfter := change.Fingerprints(slices.Collect(maps.Keys(isDirect)))
	had, keys := map[[2]string]bool{}, map[outcome][]string{}
	for point, fingerprint := range was {
		had[[2]string{point.Config.Key, fingerprint.Own}] = true
	}
	for point, fingerprint := range is {
		o := outcome{isDirect[point], !had[[2]string{point.Config.Key, fingerprint.Own}]}
		if o.isDirect || !isAdvisory[point] && change.Unreached == nil {
			keys[o] = append(keys[o], point.Config.Key)
		}
	}
	return keys, errors.Join(errBefore, errAfter)
}

func sample(change *diffscan.Impact) (points []matrix.Point) {
	isAffected := map[string]bool{}
	for _, key := range change.Direct {
		isAffected[key.Name] = true
	}
	for _, config := range change.Head.Configs {
		all := config.Points()
		if !isAffected[config.Key] {
			all = all[:min(len(all), 1)]
		}
		points = append(points, all...)
	}
	return points
}
