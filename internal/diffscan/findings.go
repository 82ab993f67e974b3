package diffscan

import (
	"fmt"
	"slices"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// Bounds on the reasons that scripts give one key.
const (
	maxReasonsPerFile = 8
	maxFilesPerKey    = 20
)

// findings collects reasons batch by batch, and then sums them up per key.
type findings struct {
	impact *Impact
	// byConfig are the keys whose configs change.
	byConfig         map[string]Key
	direct, advisory findingsByKey
	// ownEvals and evals are the changes that only affect evals: in a key's own files, and in shared ones.
	ownEvals, evals findingsByKey
	// variables has the index of each variable in impact.Variables.
	variables map[changeID]int
	// opaque has the scenarios of the directly affected config parts that have no points.
	opaque   map[*matrix.Config][]string
	warned   map[reasonID]int
	warnings []keyedWarning
}

type reasonID struct{ path, detail string }

type keyedWarning struct {
	Reason
	keys []string
}

// keyFindings is the reasons and points of one key.
type keyFindings struct {
	reasons []Reason
	seen    map[reasonID]bool
	points  map[matrix.Point]bool
}

type findingsByKey map[*matrix.Config]*keyFindings

func (t findingsByKey) add(b batch, reasons []Reason) {
	if reasons != nil {
		t.addPoints(b.config(), b.points(), reasons)
	}
}

func (t findingsByKey) addPoints(config *matrix.Config, points []matrix.Point, reasons []Reason) {
	if reasons == nil {
		return
	}
	if t[config] == nil {
		t[config] = &keyFindings{seen: map[reasonID]bool{}, points: map[matrix.Point]bool{}}
	}
	t[config].add(points, reasons)
}

func (t *keyFindings) add(points []matrix.Point, reasons []Reason) {
	for _, point := range points {
		t.points[point] = true
	}
	for _, reason := range reasons {
		if id := (reasonID{reason.Path, reason.Detail}); !t.seen[id] {
			t.seen[id] = true
			t.reasons = append(t.reasons, reason)
		}
	}
}

func newFindings(impact *Impact) *findings {
	f := &findings{
		impact: impact, byConfig: map[string]Key{}, direct: findingsByKey{}, ownEvals: findingsByKey{}, advisory: findingsByKey{}, evals: findingsByKey{},
		opaque: map[*matrix.Config][]string{}, warned: map[reasonID]int{}, variables: map[changeID]int{},
	}
	for _, key := range impact.Direct {
		f.byConfig[key.Name] = key
	}
	return f
}

// configChanges reports whether a config has points that are new or altered by themselves.
func (f *findings) configChanges(config *matrix.Config) bool {
	key := f.byConfig[config.Key]
	return key.New != nil || key.Altered != nil
}

// addDirect makes a batch direct. switches are warnings that it now runs another script.
func (f *findings) addDirect(b batch, reasons, switches []Reason) {
	f.direct.add(b, reasons)
	if !f.configChanges(b.config()) {
		f.warn(b.config(), switches)
	}
}

func (f *findings) addAdvisory(b batch, reasons []Reason) { f.advisory.add(b, reasons) }

// warn notes warnings about a key. One that holds for several keys is given once, and names them.
func (f *findings) warn(config *matrix.Config, reasons []Reason) {
	f.warnOnce(reasons)
	for _, reason := range reasons {
		if w := &f.warnings[f.warned[reasonID{reason.Path, reason.Detail}]]; !slices.Contains(w.keys, config.Key) {
			w.keys = append(w.keys, config.Key)
		}
	}
}

func (f *findings) warnOnce(reasons []Reason) {
	for _, reason := range reasons {
		id := reasonID{reason.Path, reason.Detail}
		if _, seen := f.warned[id]; !seen {
			f.warned[id] = len(f.warnings)
			f.warnings = append(f.warnings, keyedWarning{Reason: reason})
		}
	}
}

// finish writes the findings into the impact.
func (f *findings) finish() {
	removed := slices.DeleteFunc(f.impact.Direct, func(key Key) bool { return key.Change != Removed })
	f.impact.Direct = nil
	for _, config := range f.impact.Head.Configs {
		key, isDirect := f.byConfig[config.Key]
		if t := f.direct[config]; t != nil {
			isDirect = true
			key.takeReasons(config, t)
			key.Opaque = asSet(append(key.Opaque, f.opaque[config]...))
			t.add(key.Altered, nil)
			key.Altered = t.pointsExcept(config, key.New)
		}
		if t := f.ownEvals[config]; t != nil {
			isDirect = true
			key.takeReasons(config, t)
			key.Evals = t.pointsExcept(config, key.Points())
		}
		if isDirect {
			f.impact.Direct = append(f.impact.Direct, key)
		}
		if advisory := f.advisoryKey(config, key); advisory.Reasons != nil {
			f.impact.Advisory = append(f.impact.Advisory, advisory)
		}
	}
	f.impact.Direct = append(f.impact.Direct, removed...)
	f.finishVariables()
	f.impact.Unreached = asSet(f.impact.Unreached)
	for _, w := range f.warnings {
		if w.keys != nil {
			w.Detail = words.List(w.keys, 8) + ": " + w.Detail
		}
		f.impact.Warnings = append(f.impact.Warnings, w.Reason)
	}
}

func (k *Key) takeReasons(config *matrix.Config, t *keyFindings) {
	k.Name, k.Change = config.Key, Changed
	kept, omitted := limitReasons(t.reasons)
	k.addReasons(kept)
	k.Omitted = append(k.Omitted, omitted...)
}

// advisoryKey gives a config's advisory changes. It has no reasons if the direct key already covers them all.
func (f *findings) advisoryKey(config *matrix.Config, direct Key) Key {
	key := Key{Name: config.Key, Change: Changed}
	var reasons []Reason
	if t := f.advisory[config]; t != nil {
		key.Altered = t.pointsExcept(config, direct.Points())
		if key.Altered != nil || config.OpaqueParts() != nil && direct.Name == "" {
			reasons = t.reasons
		}
	}
	if t := f.evals[config]; t != nil {
		key.Evals = t.pointsExcept(config, direct.Points())
		if key.Evals != nil {
			reasons = append(reasons, t.reasons...)
		}
	}
	key.Reasons, key.Omitted = limitReasons(reasons)
	return key
}

// pointsExcept removes the other points, and lists the rest in the config's order.
func (t *keyFindings) pointsExcept(config *matrix.Config, others []matrix.Point) (points []matrix.Point) {
	for _, point := range others {
		delete(t.points, point)
	}
	for _, point := range config.Points() {
		if t.points[point] {
			points = append(points, point)
		}
	}
	return points
}

// limitReasons keeps the first reasons of the first files, and counts the rest.
func limitReasons(reasons []Reason) (kept, omitted []Reason) {
	files := matrix.GroupBy(reasons, func(r Reason) string { return r.Path })
	for i, ofFile := range files {
		if rest := ofFile[0]; i == maxFilesPerKey {
			rest.Detail = fmt.Sprintf("changes %s", words.Count(len(files)-i, "more file"))
			return append(kept, rest), append(omitted, slices.Concat(files[i:]...)...)
		}
		if len(ofFile) > maxReasonsPerFile {
			omitted = append(omitted, ofFile[maxReasonsPerFile-1:]...)
			ofFile[maxReasonsPerFile-1].Detail = fmt.Sprintf("makes %d more changes", len(ofFile)-maxReasonsPerFile+1)
			ofFile = ofFile[:maxReasonsPerFile]
		}
		kept = append(kept, ofFile...)
	}
	return kept, omitted
}
