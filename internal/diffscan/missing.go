package diffscan

import (
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// MissingScript is a script that the head lacks, and the points that fail for it.
type MissingScript struct {
	Key string
	// Script is the path that the launcher builds.
	Script string
	// Reason points at the statement that runs it.
	Reason Reason
	Points []matrix.Point
}

// MissingScripts tells which of these points of the head are certain to fail,
// because every launcher of their pool runs a script that the head lacks. It reports
// nothing if in doubt, as for a pool that has no launcher or is not in the runners file.
// The diff need not touch their keys. An error means that a file could not be fetched.
func (i *Impact) MissingScripts(points []matrix.Point) ([]MissingScript, error) {
	if i.HeadTree == nil || len(points) == 0 {
		return nil, nil
	}
	head, err := newJobWalker(i.HeadTree, i.Head, i.Settings, nil)
	if err != nil {
		return nil, err
	}
	asked, isListed := map[matrix.Point]bool{}, map[*matrix.Config]bool{}
	var configs []*matrix.Config
	for _, point := range points {
		asked[point] = true
		if point.Row != nil && !isListed[point.Config] {
			isListed[point.Config] = true
			configs = append(configs, point.Config)
		}
	}
	runs, err := head.walkConfigs(configs, onlyLaunchers)
	var missing []MissingScript
	for _, r := range runs {
		script := r.missingOnAllLaunchers()
		failing := slices.DeleteFunc(r.batch.points(), func(p matrix.Point) bool { return !asked[p] })
		if script == nil || len(failing) == 0 || i.Head.Runners.Nodes(r.batch.config().Runner) == nil {
			continue
		}
		key := r.batch.config().Key
		if at := slices.IndexFunc(missing, func(m MissingScript) bool { return m.Key == key && m.Script == script.Path }); at >= 0 {
			missing[at].Points = append(missing[at].Points, failing...)
		} else {
			missing = append(missing, MissingScript{key, script.Path, missingReason(script), failing})
		}
	}
	return missing, err
}

// missingOnAllLaunchers gives the script that the first launcher lacks, if each lacks one.
func (r batchReach) missingOnAllLaunchers() (script *shell.File) {
	for _, reach := range slices.Backward(r.reaches) {
		if launcherOf(reach) == "" {
			continue
		}
		script = missingScript(reach)
		if script == nil {
			return nil
		}
	}
	return script
}

// missingScript gives the script that a launcher would run for the job, if the
// snapshot lacks it and the launcher has no other to turn to.
func missingScript(reach *shell.Reach) *shell.File {
	at := slices.IndexFunc(reach.Missing, func(f *shell.File) bool { return f.Computed })
	if at < 0 {
		return nil
	}
	via := reach.Missing[at].Via()
	isAlternative := func(f *shell.File) bool { return f.Run && !f.Sourced && !slices.Contains(via, f.Path) }
	if slices.ContainsFunc(reach.Files, isAlternative) {
		return nil
	}
	return reach.Missing[at]
}

func missingReason(script *shell.File) Reason {
	return Reason{
		Path: script.From[0].Path, Line: script.Line, Via: script.From[0].Via(),
		Detail: "the launcher runs " + script.Path + ", which does not exist",
	}
}

// missingWarnings warns of each launcher that lacks a script, unless it already did in the base.
func missingWarnings(before, after batchReach) (warnings []Reason) {
	for _, reach := range after.reaches {
		script := missingScript(reach)
		if script == nil {
			continue
		}
		wasMissing := before.any(func(old *shell.Reach) bool { return launcherOf(old) == launcherOf(reach) && missingScript(old) != nil })
		if !wasMissing {
			warnings = append(warnings, missingReason(script))
		}
	}
	return warnings
}
