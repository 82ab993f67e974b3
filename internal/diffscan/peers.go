package diffscan

import (
	"cmp"
	"errors"
	"iter"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// To learn whether a file is shared, this many of the most similar keys are walked, and
// then one at each distance. Walking all keys would fetch every script and recipe.
const closePeers = 8

// peers tells a job's own files from shared ones by walking a few similar jobs.
// A file that none of them reaches counts as the job's own, which at worst costs a run.
type peers struct {
	walker   *jobWalker
	byRunner map[string][]*matrix.Config
	models   map[string]bool
	// launchers are the entries of all keys, and patterns stand for those that depend on the job.
	launchers map[string]bool
	patterns  []repo.Pattern
	runs      map[*matrix.Row]batchReach
}

func newPeers(s *jobWalker) (*peers, error) {
	p := &peers{walker: s, byRunner: map[string][]*matrix.Config{}, models: map[string]bool{}, launchers: map[string]bool{}, runs: map[*matrix.Row]batchReach{}}
	for _, config := range s.generator.Configs {
		p.byRunner[config.Runner] = append(p.byRunner[config.Runner], config)
		p.models[config.ModelPrefix] = true
	}
	for label := range p.byRunner {
		for _, entry := range s.entries(label) {
			file, err := s.tree.Resolve(entry)
			switch pattern := repo.Pattern(strings.ReplaceAll(entry, shell.Unknown, "*")); {
			case err == nil:
				p.launchers[file] = true
			case errors.As(err, new(*repo.SourceError)):
				return nil, err
			case string(pattern) != entry && !slices.Contains(p.patterns, pattern):
				p.patterns = append(p.patterns, pattern)
			}
		}
	}
	return p, nil
}

// ownership decides which of the files that a batch reaches are its own.
func (p *peers) ownership(r batchReach) (ownership, error) {
	owners := ownership{}
	owners.add(len(p.models) > 1, r)
	for name, u := range owners {
		u.isLauncher = u.isLauncher || p.launchers[name] || covers(p.patterns, name)
		// A file that is named after a model is likely the script of a key that is not walked.
		model, _, _ := strings.Cut(path.Base(name), "_")
		u.computed = u.computed || p.models[model]
	}
	if !owners.mayOwnSharedFile(r) {
		return owners, nil
	}
	for row := range p.of(r.batch[0].Row()) {
		peer, walked := p.runs[row]
		if !walked {
			var err error
			peer, err = p.walker.walk(p.walker.generator.JobsOf(row), walkOptions{Start: shell.Start{OnlyFiles: true}})
			if err != nil {
				return nil, err
			}
			p.runs[row] = peer
		}
		owners.add(len(p.models) > 1, peer)
		if !owners.mayOwnSharedFile(r) {
			break
		}
	}
	return owners, nil
}

// mayOwnSharedFile reports whether a batch has an own file that walking more keys could show to be shared.
func (o ownership) mayOwnSharedFile(r batchReach) bool {
	for file := range r.files {
		if isPicked := file.From != nil && file.Computed && shell.IsLauncher(file.From[0]); !isPicked && o.owns(file) {
			return true
		}
	}
	return false
}

// of yields one row from each of the most similar keys that have another model or precision.
func (p *peers) of(row *matrix.Row) iter.Seq[*matrix.Row] {
	return func(yield func(*matrix.Row) bool) {
		// Keys on the same runner come first. They usually decide it, which saves ranking all keys.
		near := slices.DeleteFunc(nearest(row, p.byRunner[row.Config.Runner]), func(peer *matrix.Row) bool {
			return peer.Config.Multinode != row.Config.Multinode || peer.Workload.Scenario != row.Workload.Scenario
		})
		for _, peer := range near {
			if !yield(peer) {
				return
			}
		}
		slices.Values(nearest(row, p.walker.generator.Configs)[len(near):])(yield)
	}
}

// nearest picks the peers of a row among some configs, in order of their distance.
func nearest(row *matrix.Row, configs []*matrix.Config) (rows []*matrix.Row) {
	for _, other := range configs {
		if len(other.Rows) == 0 || other.ModelPrefix == row.Config.ModelPrefix && other.Precision == row.Config.Precision {
			continue
		}
		peer := other.Rows[max(slices.IndexFunc(other.Rows, func(r *matrix.Row) bool { return r.Workload.Scenario == row.Workload.Scenario }), 0)]
		if peer.Concs() != nil {
			rows = append(rows, peer)
		}
	}
	slices.SortFunc(rows, func(a, b *matrix.Row) int {
		return cmp.Or(distance(row, a)-distance(row, b), strings.Compare(a.Config.Key, b.Config.Key))
	})
	rest := rows[min(len(rows), closePeers):]
	kinds := slices.CompactFunc(rest, func(a, b *matrix.Row) bool { return distance(row, a) == distance(row, b) })
	return rows[:len(rows)-len(rest)+len(kinds)]
}

// distance ranks a peer: the lower it is, the likelier the peer shows that a row's file is shared.
func distance(row, peer *matrix.Row) (d int) {
	a, b := row.Config, peer.Config
	for _, isWorse := range []bool{
		a.Multinode != b.Multinode, row.Workload.Scenario != peer.Workload.Scenario, a.Runner != b.Runner,
		a.ModelPrefix == b.ModelPrefix, a.Framework != b.Framework,
	} {
		d *= 2
		if isWorse {
			d++
		}
	}
	return d
}
