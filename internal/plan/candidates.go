package plan

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/results"
)

// Candidate is a commit that can affect a point. It is stored.
type Candidate struct {
	Commit string `json:"commit"`
	// Index is its place among the commits that were searched.
	Index int `json:"index"`
	// Code is the point's from this commit on. It is zero where the commit lacks the point or cannot be read.
	Code  results.Code `json:"code,omitzero"`
	Image string       `json:"image,omitempty"`
	// Task is the point's id on this commit, which differs where its key has another runner label. It is "" where Code is zero.
	Task string `json:"task,omitempty"`
	// EditsWorkflow means that it changes the workflow that runs benchmarks.
	EditsWorkflow bool `json:"edits_workflow,omitempty"`
	// Changes say what it changed for the point. They hold the repository's own text.
	Changes []string `json:"changes,omitempty"`
}

// Candidates lists the good end, commits[0], and then the commits up to the bad end that can affect a task: those that
// change its code or an unexplained file, and those on which that cannot be told. A change that is undone again
// may be left out, as it explains no lasting step.
//
// read gives a commit by itself, or nil where its settings or workflow cannot be read. No commit is read twice.
func Candidates(commits []string, task string, read func(commit string) (*Target, error)) ([]Candidate, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	search := candidateSearch{commits: commits, task: task, read: read}
	good, err := search.versionAt(0)
	if err != nil {
		return nil, err
	}
	if len(commits) == 1 {
		return []Candidate{good.Candidate}, nil
	}
	bad, err := search.versionAt(len(commits) - 1)
	if err != nil {
		return nil, err
	}
	search.ends, err = compareEnds(good, bad)
	if err != nil {
		return nil, err
	}
	found, err := search.between(good, bad)
	if err != nil {
		return nil, err
	}
	return append([]Candidate{good.Candidate}, found...), nil
}

type candidateSearch struct {
	commits []string
	task    string
	read    func(commit string) (*Target, error)
	ends    rangeEnds
}

// pointVersion is the point as one commit has it.
type pointVersion struct {
	Candidate
	// target is nil where the settings or the workflow cannot be read.
	target *Target
	// unreadable means that an error in the commit's files hides whether it has the point.
	unreadable bool
	// job is set where Code is.
	job matrix.Job
	// files gives what the point reaches. It is set where Code is.
	files func() (diffscan.FileDigests, error)
}

// between lists the candidates after one commit, up to and including a later one.
// It halves the stretch, so that only one target for each level is in memory.
func (s candidateSearch) between(from, to pointVersion) ([]Candidate, error) {
	if to.Index == from.Index+1 {
		return s.candidateOf(from, to)
	}
	same, err := s.runsTheSame(from, to)
	if same || err != nil {
		return nil, err
	}
	middle, err := s.versionAt((from.Index + to.Index) / 2)
	if err != nil {
		return nil, err
	}
	earlier, err := s.between(from, middle)
	if err != nil {
		return nil, err
	}
	later, err := s.between(middle, to)
	return append(earlier, later...), err
}

// candidateOf lists a commit if it is a candidate, given its predecessor.
func (s candidateSearch) candidateOf(before, after pointVersion) ([]Candidate, error) {
	candidate := after.Candidate
	if !before.Code.Known() || !after.Code.Known() {
		// What changes while the point cannot run may show once it can.
		if before.Code == after.Code && differOnlyInDocuments(before.target, after.target) {
			return nil, nil
		}
		candidate.Changes = []string{describeGap(before, after)}
		return []Candidate{candidate}, nil
	}
	unexplained, err := s.ends.unexplainedFiles(before, after)
	if err != nil || before.Code == after.Code && len(unexplained) == 0 {
		return nil, err
	}
	candidate.EditsWorkflow = before.Code != after.Code && after.target.HasOtherWorkflow(before.target)
	candidate.Changes, err = describeChanges(before, after, unexplained)
	return []Candidate{candidate}, err
}

// runsTheSame reports whether nothing that differs between two commits can affect the point.
func (s candidateSearch) runsTheSame(from, to pointVersion) (bool, error) {
	if from.Code != to.Code || !to.Code.Known() {
		return false, nil
	}
	files, err := s.ends.unexplainedFiles(from, to)
	return len(files) == 0, err
}

func differOnlyInDocuments(a, b *Target) bool {
	if a == nil || b == nil {
		return false
	}
	return !slices.ContainsFunc(repo.Changed(a.Tree, b.Tree), func(name string) bool {
		return name != string(b.Settings.Changelog) && !slices.Contains(documentTypes, path.Ext(name))
	})
}

func (s candidateSearch) versionAt(index int) (pointVersion, error) {
	v := pointVersion{Candidate: Candidate{Commit: s.commits[index], Index: index}}
	target, err := s.read(v.Commit)
	if err != nil {
		return v, fmt.Errorf("read %.7s: %w", v.Commit, err)
	}
	if target == nil {
		v.unreadable = true
		return v, nil
	}
	v.target = target
	catalog := target.Impact.Head
	points := target.Points()
	at := slices.IndexFunc(points, func(p results.BasePoint) bool { return withoutRunner(p.Task) == withoutRunner(s.task) })
	if at < 0 {
		v.unreadable = len(catalog.Errors) > 0
		return v, nil
	}
	point := points[at]
	v.unreadable = catalog.Config(point.Job.Key).Err != nil
	if v.unreadable {
		return v, nil
	}
	codes, err := target.Codes([]results.BasePoint{point})
	v.job = point.Job
	v.files = sync.OnceValues(func() (diffscan.FileDigests, error) { return target.fileDigests(point.Job) })
	v.Code = codes[0]
	v.Image = point.Job.Image
	v.Task = point.Task
	return v, err
}

// withoutRunner is what stays of a task's id when its key gets another runner label. A key has only one.
func withoutRunner(task string) string {
	at := strings.LastIndex(task, " @")
	if at < 0 {
		return task
	}
	if strings.HasSuffix(task, " eval") {
		return task[:at] + " eval"
	}
	return task[:at]
}
