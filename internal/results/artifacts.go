package results

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/matrix"
)

// Limits on artifacts, which a pull request's code makes. The real aggregate of
// a full run has 256 rows and under 3 MiB.
const (
	MaxArchiveSize  = 16 << 20
	MaxUnpackedSize = 32 << 20
	MaxRows         = 5000
	maxRowSize      = 256 << 10
	maxArtifacts    = 600
)

// UnreadableError is what a download returns for an artifact that cannot be had. Its text is for users.
type UnreadableError string

func (e UnreadableError) Error() string { return string(e) }

// Artifact is one archive of a run.
type Artifact struct {
	ID        int64
	Name      string
	Size      int64
	CreatedAt time.Time
}

// Compare puts older artifacts first. Ids need not rise with time, so they only break a tie.
func (a Artifact) Compare(other Artifact) int {
	return cmp.Or(a.CreatedAt.Compare(other.CreatedAt), cmp.Compare(a.ID, other.ID))
}

// Collected is what could be read from a run's artifacts.
type Collected struct {
	Rows []Row
	// Problems say which artifacts could not be read, and why.
	Problems []string
}

// Collect reads the results of a run of these jobs. It downloads the aggregates,
// and the artifacts of single jobs only where those do not suffice: when the run ended before
// aggregating, its rows cannot be told apart without their names, or it was retried and may have a row of each attempt.
// An error is the download's; a bad artifact is one of the problems.
func Collect(artifacts []Artifact, jobs []matrix.Job, retried bool, download func(Artifact) ([]byte, error)) (Collected, error) {
	var aggregates, evals, singles []Artifact
	for _, artifact := range newest(artifacts) {
		switch {
		case strings.HasPrefix(artifact.Name, "results_"):
			aggregates = append(aggregates, artifact)
		case strings.HasPrefix(artifact.Name, "eval_results_"):
			evals = append(evals, artifact)
		case strings.HasPrefix(artifact.Name, "bmk_"),
			slices.ContainsFunc(jobs, func(j matrix.Job) bool { return strings.HasPrefix(artifact.Name, j.ExpName+"_") }):
			singles = append(singles, artifact)
		}
	}
	collected, err := read(aggregates, download)
	if err != nil {
		return Collected{}, err
	}
	stale := aggregates == nil || retried || singles != nil && singles[0].Compare(aggregates[0]) > 0
	if singles != nil && (stale || collected.Problems != nil || collected.Rows == nil || needsNames(collected.Rows, jobs)) {
		collected, err = read(singles, download)
		if err != nil {
			return Collected{}, err
		}
	}
	scores, err := read(evals, download)
	return Collected{append(collected.Rows, scores.Rows...), append(collected.Problems, scores.Problems...)}, err
}

func isAggregate(a Artifact) bool {
	return strings.HasPrefix(a.Name, "results_") || strings.HasPrefix(a.Name, "eval_results_")
}

// newest keeps the latest artifact of each name, newest first.
func newest(artifacts []Artifact) []Artifact {
	sorted := slices.SortedFunc(slices.Values(artifacts), func(a, b Artifact) int { return b.Compare(a) })
	var latest []Artifact
	for _, sameName := range matrix.GroupBy(sorted, func(a Artifact) string { return a.Name }) {
		latest = append(latest, sameName[0])
	}
	return latest
}

func needsNames(rows []Row, jobs []matrix.Job) bool {
	return slices.ContainsFunc(rows, func(r Row) bool { return !r.hasWorkload() }) &&
		slices.ContainsFunc(jobs, func(j matrix.Job) bool { return j.Workload != jobs[0].Workload || j.Key != jobs[0].Key })
}

func read(artifacts []Artifact, download func(Artifact) ([]byte, error)) (Collected, error) {
	var collected Collected
	budget := int64(MaxUnpackedSize)
	for i, artifact := range artifacts {
		if i >= maxArtifacts || len(collected.Rows) > MaxRows {
			collected.Problems = append(collected.Problems, fmt.Sprintf("stopped at %d artifacts or %d rows, the most that sweepbot reads", maxArtifacts, MaxRows))
			break
		}
		rows, err := readArtifact(artifact, download, &budget)
		if _, unreadable := errors.AsType[UnreadableError](err); unreadable {
			collected.Problems = append(collected.Problems, fmt.Sprintf("could not read the artifact %s: %v", artifact.Name, err))
			continue
		}
		if err != nil {
			return Collected{}, err
		}
		for _, row := range rows {
			row.UploadedAt = artifact.CreatedAt
			row.FromAggregate = isAggregate(artifact)
			collected.Rows = append(collected.Rows, row)
		}
	}
	return collected, nil
}

func readArtifact(artifact Artifact, download func(Artifact) ([]byte, error), budget *int64) ([]Row, error) {
	if artifact.Size > MaxArchiveSize {
		return nil, UnreadableError(fmt.Sprintf("it is larger than %d MiB", MaxArchiveSize>>20))
	}
	archive, err := download(artifact)
	if err != nil {
		return nil, err
	}
	rows, err := unpack(archive, budget)
	if err != nil {
		return nil, UnreadableError(err.Error())
	}
	return rows, nil
}

// unpack reads the JSON files of an archive in memory, spending the budget of bytes.
func unpack(archive []byte, budget *int64) ([]Row, error) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, err
	}
	var rows []Row
	for _, file := range files.File {
		isAggregatedLines := strings.HasPrefix(path.Base(file.Name), "agg_") && path.Ext(file.Name) == ".jsonl"
		if path.Ext(file.Name) != ".json" && !isAggregatedLines {
			continue
		}
		// The zip reader fails if a file turns out larger than it declares.
		if size := file.FileInfo().Size(); size < 0 || size > *budget || len(rows) > MaxRows {
			return nil, fmt.Errorf("it unpacks to more than %d MiB or %d rows", MaxUnpackedSize>>20, MaxRows)
		}
		content, err := readFile(file)
		*budget -= int64(len(content))
		if err != nil {
			return nil, err
		}
		more, err := ParseRows(file.Name, content)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

func readFile(file *zip.File) ([]byte, error) {
	reader, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	return io.ReadAll(reader)
}
