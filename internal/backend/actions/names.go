package actions

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
	"sweepbot/internal/sweep"
)

// jobName is what a workflow job's name tells. It never holds the config key,
// and workflows differ in how much else they put in it.
type jobName struct {
	// own is the job's own name, with a space after it.
	own string
	// words are those of own, and caller those of the job that called its workflow.
	words, caller []string
	concs         []int
}

var concWord = regexp.MustCompile(`^(?:c|conc=)(\d+(?:x\d+)*)$`)

func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,()|", r) })
}

func readName(full string) jobName {
	cut := strings.LastIndex(full, " / ") + 1
	name := jobName{own: full[cut:] + " ", words: wordsOf(full[cut:])}
	// Older workflows name the caller after the generator's whole command, which says nothing of one job.
	if !strings.Contains(full[:cut], "--") {
		name.caller = wordsOf(full[:cut])
	}
	for _, word := range name.words {
		if m := concWord.FindStringSubmatch(word); m != nil && name.concs == nil {
			for number := range strings.SplitSeq(m[1], "x") {
				conc, _ := strconv.Atoi(number) // One that is too large fits no job.
				name.concs = append(name.concs, conc)
			}
		}
	}
	return name
}

func (n jobName) has(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(n.words, word) })
}

func (n jobName) measures() bool  { return !n.has("eval-only") }
func (n jobName) evaluates() bool { return n.has("eval", "eval-only") }

func (n jobName) shows(format string, args ...any) bool {
	return strings.Contains(n.own, fmt.Sprintf(format, args...))
}

// evidence lists what a name may say of its job, the strongest first.
var evidence = []func(jobName, matrix.Job) bool{
	jobName.showsModel,
	func(n jobName, j matrix.Job) bool { return n.has(j.Precision) },
	func(n jobName, j matrix.Job) bool {
		return n.has(j.Framework, strings.NewReplacer("dynamo-sglang", "dyn-sgl", "sglang", "sgl").Replace(j.Framework))
	},
	func(n jobName, j matrix.Job) bool { return slices.Contains(n.caller, j.Workload.String()) },
	func(n jobName, j matrix.Job) bool {
		// A canary can be of any scenario.
		return len(n.caller) > 0 && !n.isCanary() && !slices.Contains(n.caller, "agentic") && j.Workload.Scenario != matrix.Agentic
	},
	func(n jobName, j matrix.Job) bool {
		return n.has(j.SpecDecoding, "spec="+j.SpecDecoding, "specdecod-"+j.SpecDecoding)
	},
	func(_ jobName, j matrix.Job) bool { return j.SpecDecoding == "none" },
	func(n jobName, j matrix.Job) bool { return n.has(j.KVOffloading) },
	func(n jobName, j matrix.Job) bool { return n.has(j.KVBackend) },
	func(_ jobName, j matrix.Job) bool { return j.KVOffloading == "none" },
	jobName.showsParallelism,
	func(n jobName, j matrix.Job) bool {
		return n.concs != nil && !slices.ContainsFunc(n.concs, func(conc int) bool { return !slices.Contains(j.Concs, conc) })
	},
	func(n jobName, j matrix.Job) bool { return slices.Equal(n.concs, j.Concs) },
	func(n jobName, j matrix.Job) bool { return n.measures() != j.EvalOnly },
}

func (n jobName) isCanary() bool { return slices.Contains(n.caller, "canary") }

func (n jobName) showsModel(j matrix.Job) bool { return n.has(j.ExpName, j.ModelPrefix) }

// mayBe tells video jobs from the others for certain, since no result row will.
func (n jobName) mayBe(j matrix.Job) bool {
	if !isVideo(j) {
		return !slices.Contains(n.caller, "video")
	}
	return n.has(j.ExpName) || n.showsModel(j) && n.shows(" %d GPU ", j.Server.TP)
}

func (n jobName) showsParallelism(j matrix.Job) bool {
	if isVideo(j) {
		return n.mayBe(j)
	}
	// Names leave out the size of distributed weights.
	j.Prefill.DWDP, j.Decode.DWDP = 0, 0
	if !j.IsMultinode() {
		return n.shows(" %s ", j.Server) || n.shows("tp=%d ep=%d dpa=%t ", j.Server.TP, j.Server.EP, j.Server.DPAttn)
	}
	p, d := j.Prefill, j.Decode
	return n.shows(" %dP (%s) x %dD (%s)", p.Count, p, d.Count, d) || n.shows(" %dP (TP%d) x %dD (TP%d)", p.Count, p.TP, d.Count, d.TP) ||
		!n.has("x") && n.shows("(%s)", p)
}

func isVideo(job matrix.Job) bool { return job.Workload.Scenario == matrix.Video }

// listedJob is a benchmark job of a run, with the indices of the planned jobs that it may be.
type listedJob struct {
	sweep.Job
	name jobName
	fits []int
}

// identify picks a run's benchmark jobs. Those that prepare and collect are told
// from them by not naming a runner.
func identify(planned []matrix.Job, jobs []sweep.Job) (listed []listedJob) {
	onRunner := map[string][]int{}
	for at, job := range planned {
		onRunner[job.Runner] = append(onRunner[job.Runner], at)
	}
	for _, job := range jobs {
		name := readName(job.Name)
		var fits []int
		for _, word := range name.words {
			fits = append(fits, onRunner[word]...)
		}
		fits = slices.DeleteFunc(fits, func(at int) bool { return !name.mayBe(planned[at]) })
		// The accuracy gate calls the benchmarks' templates, but measures nothing.
		if len(fits) == 0 || job.Conclusion == sweep.ConclusionSkipped || slices.Contains(name.caller, "al-gate") {
			continue
		}
		for _, agrees := range evidence {
			fits = lists.Prefer(fits, func(at int) bool { return agrees(name, planned[at]) })
		}
		slices.SortFunc(fits, cmp.Compare)
		listed = append(listed, listedJob{job, name, slices.Compact(fits)})
	}
	return listed
}

// candidatesOf has, for each planned job, the listed ones that may be it.
func candidatesOf(planned []matrix.Job, listed []listedJob) [][]listedJob {
	candidates := make([][]listedJob, len(planned))
	for _, job := range listed {
		for _, at := range job.fits {
			candidates[at] = append(candidates[at], job)
		}
	}
	return candidates
}
