package results

import (
	"math"
	"slices"

	"sweepbot/internal/lists"
)

// A question may take roundsAtThreshold where a round's noise is as large as its threshold, and within these bounds otherwise.
const quietRounds, roundsAtThreshold, noisyRounds = 6, 16, 24

// Question is what to measure again, on base and head, to settle one curve. It is stored as JSON.
type Question struct {
	// Curve is the curve's name in its Comparison.
	Curve string `json:"curve"`
	Key   string `json:"key"`
	// Head and Base are the tasks to run on each side, until the second points are asked.
	Head []string `json:"head"`
	Base []string `json:"base"`
	// KeepsLaunchers means that the change is known to leave all launchers alone, so that any pool can clear a loss.
	KeepsLaunchers bool `json:"keeps_launchers,omitempty"`
	// Rounds is the most that it may take.
	Rounds int `json:"rounds"`
	// Suspicions are the possible losses, the gravest first.
	Suspicions []Suspicion `json:"suspicions,omitempty"`
	// About is the code and the results that raised them.
	About Subject `json:"about,omitzero"`
}

// Subject identifies what a question was asked about, so that its answer is applied to nothing else.
type Subject struct {
	// Curve is Identity.Curve. Unlike the name, it stays the same whichever other keys are judged.
	Curve string `json:"curve"`
	// Eval is the eval's name, since one task may give the scores of several.
	Eval string `json:"eval,omitempty"`
	// Results has each task of the curve, and BaseCode the base's tasks that they were held against.
	Results  map[string]TaskResult `json:"results"`
	BaseCode map[string]Code       `json:"base_code"`
}

// TaskResult identifies what a task ran, and the rows that it gave.
type TaskResult struct {
	Fingerprint string `json:"fingerprint"`
	Rows        string `json:"rows"`
}

// Unasked is a curve that is not clear, and has no question.
type Unasked struct {
	Curve string        `json:"curve"`
	Why   UnaskedReason `json:"why"`
}

// UnaskedReason says why a curve has no question.
type UnaskedReason string

const (
	// AlreadyAsked means that it has a confirmation which holds, open or final.
	AlreadyAsked UnaskedReason = "already-asked"
	// PipelineTest means that no config describes it.
	PipelineTest UnaskedReason = "pipeline-test"
	// LacksBaseline means that it shows no loss, and that a run of the base alone would settle it.
	LacksBaseline UnaskedReason = "lacks-baseline"
	// NoCounterpart means that no task of the head and the base can be set side by side to show its loss.
	NoCounterpart UnaskedReason = "no-counterpart"
	// NotNoise means that its doubts, such as a dropped point or a drift, would stay however often it ran.
	NotNoise UnaskedReason = "not-noise"
)

// Questions has one for each regressed or doubtful curve that measuring again can settle, the worst first.
// A curve that has a confirmation, and not one in vain, gets another question only if again is true.
func Questions(current, history []Measurement, base *Base, gpuHours func(task string) float64, again bool) ([]Question, []Unasked) {
	paired := pairCurves(current, history, base)
	var questions []Question
	var unasked []Unasked
	for _, part := range paired.judgeParts(current, paired.noise(current, base), base) {
		isAsked := part.curve.Confirmation != nil && !part.curve.Confirmation.wasInVain()
		if part.curve.Clear() && (!isAsked || !again) {
			continue
		}
		if isAsked && !again {
			unasked = append(unasked, Unasked{part.curve.Name, AlreadyAsked})
			continue
		}
		question, why := part.question(gpuHours, base != nil && base.KeepsLaunchers)
		if why != "" {
			unasked = append(unasked, Unasked{part.curve.Name, why})
			continue
		}
		questions = append(questions, question)
	}
	return questions, unasked
}

// question gives the reason where there is none.
func (p judgedPart) question(gpuHours func(task string) float64, keepsLaunchers bool) (Question, UnaskedReason) {
	first := p.measured[0].latest()
	if !first.HasConfig() {
		return Question{}, PipelineTest
	}
	suspects, complete := p.suspectsToAsk()
	switch {
	case !complete:
		return Question{}, NoCounterpart
	case suspects == nil && (p.curve.WantedBaselines != nil || p.curve.Verdict == NoBaseline):
		return Question{}, LacksBaseline
	case suspects == nil:
		return Question{}, NotNoise
	}
	q := Question{Curve: p.curve.Name, Key: first.Key, About: p.subject(), KeepsLaunchers: keepsLaunchers}
	q.Suspicions = pickPairs(suspects, gpuHours, keepsLaunchers)
	for _, suspicion := range q.Suspicions {
		if suspicion.Regressed == q.Suspicions[0].Regressed {
			q.Rounds = max(q.Rounds, suspicion.mostRounds())
		}
		for _, pair := range suspicion.Pairs {
			q.Head = append(q.Head, pair.Head)
			q.Base = append(q.Base, pair.Base...)
		}
	}
	q.Head = lists.Distinct(q.Head)
	q.Base = lists.Distinct(q.Base)
	return q, ""
}

func (s Suspicion) mostRounds() int {
	rounds := int(math.Ceil(roundsAtThreshold * square(s.Noise/s.Threshold)))
	rounds = min(max(rounds, quietRounds), noisyRounds)
	if s.Seconds != nil {
		rounds += leastRounds
	}
	return rounds
}

// suspectsToAsk are what earlier answers have left open. Where they left nothing, it is all asked anew.
func (p judgedPart) suspectsToAsk() (suspects []suspect, complete bool) {
	if p.evidence.confirmed != nil {
		suspects, complete = p.suspects(p.unconfirmed, nil)
		if !complete {
			suspects = nil // The confirmed loss can be asked about all the same.
		}
		return slices.Concat(p.evidence.confirmedSuspects(), suspects), true
	}
	suspects, complete = p.suspects(p.curve, p.evidence.cleared)
	if suspects == nil && complete {
		return p.suspects(p.unconfirmed, nil)
	}
	return suspects, complete
}

func (p judgedPart) subject() Subject {
	first := p.measured[0].latest()
	s := Subject{Curve: first.Identity().Curve, Eval: first.Task(), Results: p.taskResults(), BaseCode: map[string]Code{}}
	for _, compared := range slices.Concat(p.measured, p.compared()) {
		if onBase := compared.onBase(); onBase != nil {
			s.BaseCode[onBase.Task] = onBase.Code
		}
	}
	return s
}

func (p curvePoints) taskResults() map[string]TaskResult {
	found := map[string]TaskResult{}
	for _, measured := range p.measured {
		digests := lists.Map(measured.now, func(r record) string { return r.Essence().Digest() })
		slices.Sort(digests)
		// A task may have several points, which come in a fixed order.
		earlier := found[measured.task()].Rows
		found[measured.task()] = TaskResult{measured.latest().Fingerprint, digest(earlier, digests)}
	}
	return found
}

func (p point) task() string { return p.latest().TaskID }

// onBase is the base's point that it is held against, or nil.
func (p point) onBase() *BasePoint {
	if p.latest().onBase != nil || p.past == nil {
		return p.latest().onBase
	}
	return p.past[0][0].onBase
}
