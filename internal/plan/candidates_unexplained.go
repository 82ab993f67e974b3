package plan

import (
	"slices"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

// rangeEnds is what comparing the good end with the bad one tells of the files in between.
//
// To find a file unexplained, every key must be followed, which takes seconds. So that is done once, for the ends:
// a step between them must come from a file that they do not clear. All paths are relative to the project, which may move.
type rangeEnds struct {
	// priors has the files of either end. Any other file is undecided.
	priors map[string]diffscan.Prior
	// reached are the files that the point reaches at either end.
	reached map[string]bool
}

// compareEnds decides nothing unless the point can run at both ends.
func compareEnds(good, bad pointVersion) (rangeEnds, error) {
	ends := rangeEnds{priors: map[string]diffscan.Prior{}, reached: map[string]bool{}}
	if !good.Code.Known() || !bad.Code.Known() {
		return ends, nil
	}
	for _, end := range []pointVersion{good, bad} {
		for _, name := range end.target.Tree.Paths() {
			ends.priors[end.inProject(name)] = diffscan.Cleared
		}
		files, err := end.files()
		if err != nil {
			return ends, err
		}
		for name := range files {
			ends.reached[end.inProject(name)] = true
		}
	}
	settings, err := bad.scanSettings()
	if err != nil {
		return ends, err
	}
	unexplained, err := diffscan.Unexplained(good.target.Tree, bad.target.Tree, settings)
	for name := range unexplained {
		ends.priors[bad.inProject(name)] = diffscan.Unreached
	}
	return ends, err
}

// unexplainedFiles lists, in sorted order, the files that differ between two commits on which the point can run, and that no key is seen to reach.
func (e rangeEnds) unexplainedFiles(from, to pointVersion) ([]string, error) {
	priors := map[string]diffscan.Prior{}
	for _, name := range repo.Changed(from.target.Tree, to.target.Tree) {
		holder := to
		if !to.target.Tree.Has(name) {
			holder = from
		}
		prior, err := e.priorOf(name, holder)
		if err != nil {
			return nil, err
		}
		if prior != diffscan.Cleared {
			priors[holder.inProject(name)] = prior
		}
	}
	if len(priors) == 0 {
		return nil, nil
	}
	settings, err := to.scanSettings()
	if err != nil {
		return nil, err
	}
	return diffscan.UnexplainedGiven(from.target.Tree, to.target.Tree, settings, func(name string) diffscan.Prior {
		if prior, isOpen := priors[to.inProject(name)]; isOpen {
			return prior
		}
		return diffscan.Cleared
	})
}

// priorOf is what the ends tell of one of a commit's files.
func (e rangeEnds) priorOf(name string, v pointVersion) (diffscan.Prior, error) {
	prior := e.priors[v.inProject(name)]
	isMaster := slices.Contains(v.target.Impact.Head.Files, name)
	if prior != diffscan.Cleared || !e.reached[v.inProject(name)] || isMaster {
		return prior, nil
	}
	// The point may have used the file unseen, while its fingerprint did not cover it.
	files, err := v.files()
	if files[name] == "" {
		return diffscan.Undecided, err
	}
	return prior, err
}

func (v pointVersion) inProject(name string) string {
	return v.target.Impact.Head.Project.Relative(name)
}

// scanSettings are the settings as written. A target's own have their paths resolved already.
func (v pointVersion) scanSettings() (repo.Settings, error) {
	return repo.LoadSettings(v.target.Pull.Default)
}
