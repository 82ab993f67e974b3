package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

// checkAppendOnly verifies that append-only entries leave every published point unchanged.
func (r *review) checkAppendOnly() {
	for _, it := range r.log.added {
		if it.AppendOnly && (it.EvalsAlone() || it.EvalMinPrefillEP > 0) {
			r.reportEntry(Failure, it, it.lineOf(fieldAppendOnly), "%s runs no evals, so it cannot go with %s, %s or %s",
				fieldAppendOnly, fieldEvalsOnly, fieldAllEvals, fieldMinPrefillEP)
		}
		if it.AppendOnly && r.processor.exists() && r.processor.supports(fieldAppendOnly) {
			r.checkAppendScope(it)
		}
	}
	for i := range r.Impact.Direct {
		key := &r.Impact.Direct[i]
		for _, it := range r.entriesFor(key) {
			if it.AppendOnly {
				r.checkOnlyAddsPoints(it, key)
			}
		}
	}
	if it := r.mixedAppendOnly(); it != nil {
		r.reportEntry(r.processorLevel(), it, it.lineOf(fieldAppendOnly), "%s", r.mixedAppendOnlyMessage())
	}
}

// checkAppendScope reports what the processor refuses of an append-only entry: it adds no point,
// or a config that no entry names is edited too.
func (r *review) checkAppendScope(it *item) {
	line := it.lineOf(fieldAppendOnly)
	if !slices.ContainsFunc(r.Impact.Direct, func(key diffscan.Key) bool { return it.Names(key.Name) }) {
		r.reportEntry(Failure, it, line, "the entry is %s, but its keys gain no point, which %s refuses; remove %[1]s", fieldAppendOnly, r.processor.path)
	}
	if it != r.log.added[0] {
		return
	}
	for _, config := range r.Impact.Head.Configs {
		before := r.Impact.Base.Config(config.Key)
		if before != nil && r.namedBy[config.Key] == nil && r.direct[config.Key] == nil && !before.HasValueOf(config) {
			r.reportEntry(Failure, it, line, "the entry is %s, but %s is rewritten too, which %s refuses; undo that, or remove %[1]s", fieldAppendOnly, config.Key, r.processor.path)
			return
		}
	}
}

// entriesFor lists the new entries that are responsible for a key. If all entries are
// append-only, a removed key is blamed on the first.
func (r *review) entriesFor(key *diffscan.Key) []*item {
	if key.Change == diffscan.Removed && !r.hasOrdinaryEntry() {
		return r.log.added[:min(1, len(r.log.added))]
	}
	return r.namedBy[key.Name]
}

func (r *review) hasOrdinaryEntry() bool {
	return slices.ContainsFunc(r.log.added, func(it *item) bool { return !it.AppendOnly })
}

func (r *review) mixedAppendOnlyMessage() string {
	return fmt.Sprintf("this pull request needs an ordinary entry too, and %s refuses those beside %s ones; remove %[2]s, or split the pull request",
		cmp.Or(r.processor.path, "the processor"), fieldAppendOnly)
}

// mixedAppendOnly returns an append-only entry that the processor would refuse because
// the pull request also has, or needs, an ordinary entry. Otherwise it returns nil.
func (r *review) mixedAppendOnly() *item {
	first := slices.IndexFunc(r.log.added, func(it *item) bool { return it.AppendOnly })
	ordinary := r.hasOrdinaryEntry() || slices.ContainsFunc(r.drafts, func(d draft) bool { return !d.AppendOnly })
	if first < 0 || !ordinary || !r.processor.supports(fieldAppendOnly) {
		return nil
	}
	return r.log.added[first]
}

func (r *review) checkOnlyAddsPoints(it *item, key *diffscan.Key) {
	line := it.lineOf(fieldAppendOnly)
	touched := slices.DeleteFunc(slices.Concat(key.Altered, key.Dropped), func(p matrix.Point) bool { return !it.Includes(p.Workload.Scenario) })
	switch {
	case len(touched) > 0:
		r.reportEntry(Failure, it, line, "the entry is %s, but %s changes or loses %s (%s); remove %s, so that the whole curve is measured anew",
			fieldAppendOnly, key.Name, words.Count(len(touched), "existing point"), words.List(details(key), 3), fieldAppendOnly)
	case !r.extendsCurves(key):
		r.reportEntry(r.processorLevel(), it, line, "the entry is %s, but %s gains points that are on no existing curve; remove %s", fieldAppendOnly, key.Name, fieldAppendOnly)
	}
}

func details(key *diffscan.Key) []string {
	all := make([]string, len(key.Reasons))
	for i, reason := range key.Reasons {
		all[i] = reason.Detail
	}
	return all
}

// curve is what the points that are drawn as one line have in common.
type curve struct {
	model, modelPrefix, precision, framework, runner string
	disagg, offloads                                 bool
	workload                                         matrix.Workload
	specDecoding, hardware                           string
}

func curveOf(row *matrix.Row) curve {
	config := row.Config
	c := curve{
		model: config.Model, modelPrefix: config.ModelPrefix, precision: config.Precision, framework: config.Framework, runner: config.Runner,
		disagg: config.Disagg, offloads: row.KVOffloading != matrix.DefaultValue("kv-offloading"), workload: row.Workload,
	}
	if row.Workload.Scenario != matrix.Agentic {
		c.specDecoding = row.SpecDecoding
	}
	hardware := slices.DeleteFunc(row.Settings(), func(s matrix.Setting) bool { return !strings.HasSuffix(s.Name, ".hardware") })
	c.hardware = strings.Join(formatSettings(hardware), ", ")
	return c
}

// extendsCurves reports whether every new point of the keys is on a curve that
// the base already has for them, with the same image.
func (r *review) extendsCurves(keys ...*diffscan.Key) bool {
	images := map[curve][]string{}
	var points []matrix.Point
	for _, key := range keys {
		before := r.Impact.Base.Config(key.Name)
		if before == nil {
			return false
		}
		for _, row := range before.Rows {
			c := curveOf(row)
			images[c] = slices.Compact(append(images[c], before.Image))
		}
		points = append(points, key.New...)
	}
	return !slices.ContainsFunc(points, func(p matrix.Point) bool { return !slices.Equal(images[curveOf(p.Row)], []string{p.Config.Image}) })
}

// canAppend reports whether the missing entries can be append-only, which avoids
// rerunning the existing points. It must be true for the whole pull request.
func (r *review) canAppend() bool {
	if !r.processor.supports(fieldAppendOnly) || r.hasOrdinaryEntry() {
		return false
	}
	keys := make([]*diffscan.Key, len(r.Impact.Direct))
	for i := range keys {
		key := &r.Impact.Direct[i]
		keys[i] = key
		onlyGainsPoints := len(key.New) > 0 && len(key.Altered)+len(key.Dropped)+len(key.Evals)+len(key.Opaque) == 0
		if !onlyGainsPoints || r.advisory[key.Name] != nil {
			return false
		}
	}
	// The processor compares the output of both sides' generators.
	for _, path := range []string{r.Impact.Head.Project.Generator, r.Impact.Head.Runners.Path} {
		if !sameFile(r.Impact.BaseTree, r.Impact.HeadTree, path) {
			return false
		}
	}
	return r.extendsCurves(keys...) && !r.editsUnaffectedParts()
}

// editsUnaffectedParts reports whether the config files are edited outside the changed
// scenarios. The processor compares those parts by value, not by meaning.
func (r *review) editsUnaffectedParts() bool {
	for _, path := range r.Impact.Head.Files {
		if sameFile(r.Impact.BaseTree, r.Impact.HeadTree, path) {
			continue
		}
		if !slices.Equal(r.unaffectedParts(r.Impact.BaseTree, path), r.unaffectedParts(r.Impact.HeadTree, path)) {
			return true
		}
	}
	return false
}

func (r *review) unaffectedParts(tree *repo.Snapshot, path string) []string {
	root, _ := tree.YAML(path) // A file that cannot be read has no parts, and so differs.
	var parts []string
	add := func(key string, fields []yamldoc.Field, except ...string) {
		for _, field := range fields {
			if !slices.Contains(except, field.Name) {
				parts = append(parts, key+" "+field.Name+" "+field.Value.Canonical())
			}
		}
	}
	for _, config := range root.Entries() {
		var changed []string
		if key := r.direct[config.Name]; key != nil {
			changed = key.Scenarios()
		}
		add(config.Name, config.Value.Entries(), "scenarios")
		add(config.Name, config.Value.Get("scenarios").Entries(), changed...)
	}
	slices.Sort(parts)
	return parts
}
