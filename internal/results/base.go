package results

import (
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/matrix"
)

// Base is what is known of the commit that a change is made to.
type Base struct {
	// Points are those of every key that bears on the comparison.
	Points []BasePoint
	Retune
	// Tests has the config of each test of a pipeline, by its name.
	Tests map[string]TestConfig
	// Commit is given with Tests, since any commit may change their build.
	Commit string
	// Unexplained is how commits differ from the base in what no Code covers. One that is left out
	// was not examined. Nil means that this is not asked.
	Unexplained map[string]FileVersions
	// Repeats are reruns that are no baselines, and feed only the learnt noise, if their code has landed. Rows with
	// the same TaskID and Fingerprint, and another URL or Round, ran the same code.
	Repeats []Measurement
	// Confirmations are oldest first, and may be open. Those that still hold are applied.
	Confirmations []Confirmation
	// KeepsLaunchers means that the change is known to leave all launchers alone. Only Questions reads it.
	KeepsLaunchers bool
}

// Retune has a job for each point that a change deletes, and for each that it adds.
type Retune struct{ Dropped, Added []matrix.Job }

// TestConfig is the file that configures a test. Nothing else of what a test runs is known.
type TestConfig struct {
	Path string
	Code Code
}

// BasePoint is a benchmark or an eval that a commit's configs describe.
type BasePoint struct {
	// Job has one concurrency.
	Job  matrix.Job
	Eval bool
	Task string
	Code Code
	// Dropped means that the change deletes it.
	Dropped bool
}

// Stale says what the base has changed since a baseline was measured.
type Stale struct {
	// Commit is the baseline's, and Task the point that this is about. That is "" if the base no longer has it.
	Commit string `json:"commit"`
	Task   string `json:"task,omitempty"`
	// Key is the point's key on that commit, or "" if that is not known.
	Key string `json:"key,omitempty"`
	// Image is set if that has changed, and Files where it is known which have.
	Image *Difference `json:"image,omitempty"`
	Files []string    `json:"files,omitempty"`
	// Shared means that only shared files have changed.
	Shared bool `json:"shared,omitempty"`
}

func staleOf(r record) *Stale {
	stale := &Stale{Commit: r.Commit, Key: r.Key}
	if r.original != nil {
		stale.Key = r.original.Key
	}
	if r.newerImage != "" {
		stale.Image = &Difference{"image", r.Labels["image"], r.newerImage}
	}
	if r.configPath != "" {
		stale.Files = []string{r.configPath}
	}
	if r.onBase == nil {
		return stale
	}
	stale.Task = r.onBase.Task
	stale.Shared = r.Code.Known() && r.Code.Own == r.onBase.Code.Own
	if r.hasOtherImage(r.onBase.Job) {
		stale.Image = &Difference{"image", r.Labels["image"], r.onBase.Job.Image}
	}
	return stale
}

// hasOtherImage allows for the # that enroot has in place of a slash.
func (r Row) hasOtherImage(job matrix.Job) bool {
	plain := strings.NewReplacer("#", "/").Replace
	return r.Labels["image"] != "" && plain(r.Labels["image"]) != plain(job.Image)
}

// baseIndex finds the points of a commit that measurements are of.
type baseIndex struct {
	known       bool
	points      []BasePoint
	tests       map[string]TestConfig
	commit      string
	unexplained map[string]FileVersions
	// added has what the change's new points would measure, by their places.
	added map[Place][]record
	// found caches the answers by a measurement's point, as its runs repeat them.
	found map[string][]*BasePoint
}

func newBaseIndex(base *Base) baseIndex {
	if base == nil {
		return baseIndex{}
	}
	added := map[Place][]record{}
	for _, m := range ExpectedOf(base.Added) {
		added[m.Place()] = append(added[m.Place()], record{Measurement: m})
	}
	return baseIndex{
		known: true, points: base.Points, tests: base.Tests, commit: base.Commit, unexplained: base.Unexplained,
		added: added, found: map[string][]*BasePoint{},
	}
}

// find lists the points that a measurement may be of: that of its own key, or else those of any key.
func (b baseIndex) find(m Measurement) []*BasePoint {
	name := m.pointName() + m.Labels["isl"] + " " + m.Labels["osl"]
	if found, ok := b.found[name]; ok {
		return found
	}
	if m.isTest() {
		return nil
	}
	var own, others []*BasePoint
	for i := range b.points {
		p := &b.points[i]
		if p.Job.Concs[0] != m.integer("conc") || p.Eval != (m.Task() != "") {
			continue
		}
		job := p.Job
		if job.Key == m.Key {
			// A key stays itself on another runner, or with another checkpoint.
			job.Runner, job.Model = m.Labels["hw"], m.Labels["model"]
		}
		switch {
		case !m.fits(job, expectedLabels(job)) && !m.fits(job, asSingleNode(job)):
		case job.Key == m.Key:
			own = append(own, p)
		default:
			others = append(others, p)
		}
	}
	if own == nil {
		own = others
	}
	b.found[name] = own
	return own
}

// presentRecord has a point on the base only if that is of its own key.
func (b baseIndex) presentRecord(m Measurement) record {
	r := record{Measurement: m, unexplained: b.unexplained[m.RanOn]}
	if !b.known {
		return r
	}
	if found := b.find(m); found != nil && found[0].Job.Key == m.Key {
		r.onBase = found[0]
	}
	return r
}

// pastRecord gives a measurement the key that its point now has on the base, which may have renamed it.
func (b baseIndex) pastRecord(m Measurement) record {
	r := record{Measurement: m, unexplained: b.unexplained[m.RanOn]}
	if !b.known {
		return r
	}
	if m.isTest() {
		config := b.tests[m.Labels["test"]]
		r.stale = m.Code.Known() && m.Code != config.Code
		r.configPath = config.Path
		r.olderBuild = !strings.HasPrefix(b.commit, m.Commit)
		return r
	}
	found := b.find(m)
	if found == nil {
		r.stale = true
		return r
	}
	r.onBase = found[max(0, slices.IndexFunc(found, func(p *BasePoint) bool { return p.Code == m.Code }))]
	r.stale = m.Code.Known() && m.Code != r.onBase.Code || m.Key == "" && m.hasOtherImage(r.onBase.Job)
	key := r.onBase.Job.Key
	if key != m.Key && !slices.ContainsFunc(found, func(p *BasePoint) bool { return p.Job.Key != key }) {
		r.original = &m
		r.Key = key
	}
	return r
}

// PointsOf lists the points that some measurements may be of, each once.
func (b *Base) PointsOf(measurements []Measurement) []*BasePoint {
	index, listed := newBaseIndex(b), map[*BasePoint]bool{}
	var points []*BasePoint
	for _, m := range measurements {
		for _, p := range index.find(m) {
			if !listed[p] {
				listed[p] = true
				points = append(points, p)
			}
		}
	}
	return points
}

// AddCode gives the measurements of the base's own commit that lack their code that of their points.
func (b *Base) AddCode(history []Measurement, commit string) {
	index := newBaseIndex(b)
	for i, m := range history {
		if m.Commit != commit || m.Code.Known() {
			continue
		}
		if found := index.find(m); found != nil {
			history[i].Code = found[0].Code
		} else if m.isTest() {
			history[i].Code = b.Tests[m.Labels["test"]].Code
		}
	}
}

// HasConfig reports whether a config can describe what was measured. A pipeline's test has none.
func (m Measurement) HasConfig() bool { return !m.isTest() }

// Expected is the measurement that the point would give, without figures.
func (p *BasePoint) Expected(shortened bool) Measurement {
	labels := expectedLabels(p.Job)
	labels["model"] = p.Job.Model
	labels["model_prefix"] = p.Job.ModelPrefix
	labels["conc"] = strconv.Itoa(p.Job.Concs[0])
	if p.Eval {
		labels["task"] = defaultEvalTask
	}
	if shortened {
		labels[Shortened] = "true"
	}
	return Measurement{Row: Row{Labels: labels}, Key: p.Job.Key}
}
