package disagg

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/words"
)

// Limits on an archive, which a pull request's code fills. GitLab's own default is 30 MB a JUnit file.
const (
	maxFileSize      = 32 << 20
	maxUnpackedSize  = 128 << 20
	maxFilesRead     = 100
	maxResults       = 2000
	maxProblems      = 10
	maxNameLength    = 300
	maxMessageLength = 500
)

// Archive is what a chain's artifacts job left.
type Archive struct {
	// Zip is its content, unless Lost says why there is none, as in "has expired".
	Zip  []byte
	Lost string
	// FilesURL is the address that a file's path can be appended to.
	FilesURL string
}

// Collect returns the chain with what its archive tells. Whatever is wrong with
// the archive becomes one of the chain's problems.
func (p Pipeline) Collect(c Chain, archive Archive) Chain {
	h := readArchive(archive, c.GPU)
	if expected := p.expected(c.GPU); h.Tests != nil && len(expected) > 0 {
		h.Tests = withAbsentTests(h.Tests, expected)
	} else if h.Tests != nil && c.Stage(TestStage).Status == Cancelled {
		h.Partial = true
	}
	if h.Tests == nil && c.Tests != nil {
		// The job clears the cluster's folder, so it finds nothing when it alone is retried.
		unread := h.Unread
		h = c.Results
		h.Unread = unread
		h.Problems = []string{"The retried artifacts job left no test results, so these are the earlier ones."}
	}
	c.Results = h
	c.From = c.Stage(ArtifactsStage).Job
	return c
}

// withAbsentTests adds, as failures, the tests that pytest passed over without a word.
func withAbsentTests(tests []Result, expected []string) []Result {
	for _, id := range expected {
		if !slices.ContainsFunc(tests, func(r Result) bool { return r.ID == id }) {
			tests = append(tests, Result{ID: id, Outcome: Fail, Message: "It was asked for but did not run: JUnit does not list it."})
		}
	}
	return tests
}

// reader reads one archive in memory, within the limits.
type reader struct {
	Results
	files []*zip.File
	// unpacked and opened count the bytes and files read so far.
	unpacked, opened int64
}

func readArchive(archive Archive, gpu string) Results {
	var r reader
	files, err := zip.NewReader(bytes.NewReader(archive.Zip), int64(len(archive.Zip)))
	r.Unread = archive.Lost != "" || err != nil
	switch {
	case archive.Lost != "":
		r.problem("There are no results: the archive %s.", archive.Lost)
	case len(archive.Zip) == 0 || err == nil && len(files.File) == 0:
		r.problem("There are no results: the archive is empty.")
	case err != nil:
		r.problem("There are no results: the archive cannot be opened (%v).", err)
	default:
		r.files = files.File
		r.readConfig()
		r.readTests()
		r.readRows(gpu)
		r.findLogs(archive.FilesURL)
	}
	return r.Results
}

func (r *reader) problem(format string, args ...any) {
	if len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, clip(fmt.Sprintf(format, args...), maxMessageLength))
	}
}

// clip makes text from an archive fit to be stored: short, valid, and free of NUL.
func clip(text string, limit int) string {
	text = text[:min(len(text), 4*limit+1)]
	return words.Clip(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "\ufffd"), limit)
}

var (
	configFile = regexp.MustCompile(`^config_final_\w+\.env$`)
	junitFile  = regexp.MustCompile(`^output/tmp[^/]*/results(_original|_rerun(\d{1,3}))?\.xml$`)
	// The rows appear again under output/merged, and in a tarball.
	csvFile  = regexp.MustCompile(`^output/tmp[^/]*/perf_script_test_results\.csv$`)
	logsFile = regexp.MustCompile(`^slurm_test_logs_\w{1,40}\.tar\.gz$`)
)

// named lists files by name, which for the folders of several test runs is by time.
func (r *reader) named(pattern *regexp.Regexp) []*zip.File {
	files := slices.DeleteFunc(slices.Clone(r.files), func(f *zip.File) bool { return !pattern.MatchString(f.Name) })
	slices.SortFunc(files, func(a, b *zip.File) int { return strings.Compare(a.Name, b.Name) })
	return files
}

// parse hands a file's content to use, and reports whether all went well.
func (r *reader) parse(file *zip.File, use func(content []byte) error) bool {
	content, err := r.unpack(file)
	if err == nil {
		err = use(bytes.TrimPrefix(content, []byte("\ufeff")))
	}
	if err != nil {
		r.problem("Could not read all of %s: %v.", path.Base(file.Name), err)
	}
	return err == nil
}

func (r *reader) unpack(file *zip.File) ([]byte, error) {
	// The zip reader fails if a file turns out larger than it declares.
	if file.UncompressedSize64 > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d MiB, the most that sweepbot reads", maxFileSize>>20)
	}
	r.unpacked += file.FileInfo().Size()
	r.opened++
	if r.unpacked > maxUnpackedSize || r.opened > maxFilesRead {
		return nil, fmt.Errorf("the results take more than %d MiB or %d files, the most that sweepbot reads", maxUnpackedSize>>20, maxFilesRead)
	}
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

func (r *reader) readConfig() {
	if files := r.named(configFile); len(files) > 0 {
		r.parse(files[0], func(content []byte) error { r.readEnv(string(content)); return nil })
	}
	if r.Commit == "" {
		r.problem("The archive does not say which commit was tested.")
	} else if r.CommitTime.IsZero() {
		r.problem("The archive does not give the commit's time as YYYY-MM-DD HH:MM:SS.")
	}
}

// readTests lays each rerun over the first run. The pipeline merges them into
// results.xml only if the first rerun passes, and the merge hides what was flaky.
func (r *reader) readTests() {
	files := r.named(junitFile)
	backedUp := map[string]bool{}
	for _, file := range files {
		if folder, name := path.Split(file.Name); name == "results_original.xml" {
			backedUp[folder] = true
		}
	}
	turn := func(file *zip.File) int {
		if folder, name := path.Split(file.Name); name == "results.xml" && backedUp[folder] {
			return math.MaxInt
		}
		rerun, _ := strconv.Atoi(junitFile.FindStringSubmatch(file.Name)[2])
		return rerun
	}
	slices.SortFunc(files, func(a, b *zip.File) int {
		return cmp.Or(strings.Compare(path.Dir(a.Name), path.Dir(b.Name)), cmp.Compare(turn(a), turn(b)))
	})
	for _, file := range files {
		whole := r.parse(file, func(content []byte) error {
			tests, err := readJUnit(content)
			r.Tests = overlayTests(r.Tests, tests)
			if len(r.Tests) > maxResults {
				r.Tests = r.Tests[:maxResults]
				return errTooManyTests
			}
			return err
		})
		r.Partial = r.Partial || !whole
	}
	if len(files) == 0 {
		r.problem("The archive has no JUnit report, so no test is known to have run.")
	}
}

func (r *reader) readRows(gpu string) {
	table := newMeasurements(gpu)
	for _, file := range r.named(csvFile) {
		r.parse(file, table.read)
	}
	r.Rows = r.Counted(table.rows)
	switch unmeasured := r.Unmeasured(); {
	case unmeasured == nil:
	case table.rows == nil:
		r.problem("Tests passed, but the performance CSV is missing or has no rows.")
	default:
		r.problem("%s passed with no measurement, and cannot be judged: %s.", words.Count(len(unmeasured), "test"), words.List(unmeasured, 3))
	}
}

func (r *reader) findLogs(filesURL string) {
	if files := r.named(logsFile); len(files) > 0 && holdsFiles(files[0]) {
		r.Logs = filesURL + files[0].Name
	} else {
		r.problem("The tarball of Slurm logs is missing or empty.")
	}
}

// holdsFiles looks at the start of a tarball. The pipeline makes one even of nothing.
func holdsFiles(file *zip.File) bool {
	packed, err := file.Open()
	if err != nil {
		return false
	}
	defer packed.Close()
	plain, err := gzip.NewReader(io.LimitReader(packed, maxFileSize))
	if err != nil {
		return false
	}
	_, err = tar.NewReader(io.LimitReader(plain, maxFileSize)).Next()
	return err == nil
}
