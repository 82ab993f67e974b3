// Package bisect decides which versions of a benchmark point to run next in order to find the commit
// that made it worse. It copes with noise, outliers and versions that cannot run, and keeps no state.
package bisect

import "math/bits"

// Observation is the result of one job.
type Observation struct {
	Version int
	// Value is better when higher. 0 means that the job ran and gave zero, the worst result.
	Value float64
	// Failed means that the job gave no result.
	Failed bool
	// Stored marks an earlier result. Those tell where to look, but prove nothing.
	Stored bool
}

// Search is all that is known so far. Version 0 is the good end, version Candidates the bad end,
// and candidate i is the commit that brought version i.
type Search struct {
	// Candidates is at least 1.
	Candidates int
	// Noise is the expected standard deviation of one result, as a fraction. The results may show another.
	Noise float64
	// LeastStep is the smallest loss that counts as a step, as a fraction.
	LeastStep    float64
	Observations []Observation
	// Suspects are the candidates that are the likeliest causes. Like stored results, they only tell where to look.
	Suspects []int
	// Unrunnable lists the versions that cannot even be planned.
	Unrunnable []int
	// MaxJobs bounds the fresh observations, failed ones included.
	MaxJobs int
}

// Status tells how far a search has come.
type Status string

const (
	// Verifying is open: the ends are not known to differ. A search returns to it if later runs raise doubt.
	Verifying Status = "verifying"
	// Narrowing is open: the ends differ.
	Narrowing Status = "narrowing"
	// Found names one candidate, with repeated fresh runs on both sides of it.
	Found Status = "found"
	// Unsure ends with a range and a Reason.
	Unsure Status = "unsure"
	// NoStep means that the bad end is not worse than the good one by the least step.
	NoStep Status = "no_step"
	// EndFails means that an end cannot run, and no neighbour can stand in for it.
	EndFails Status = "end_fails"
)

// Reason tells why a search ended Unsure.
type Reason string

const (
	// BoundReached means that the jobs were used up.
	BoundReached Reason = "bound_reached"
	// CannotRun means that the versions that would decide cannot run.
	CannotRun Reason = "cannot_run"
	// Spread means that the loss is spread over several commits.
	Spread Reason = "spread"
	// EndsAlike means that the noise hides whether the ends differ.
	EndsAlike Reason = "ends_alike"
)

// Step is the state of a search, and what to do next. Its numbers are finite.
type Step struct {
	Status Status `json:"status"`
	// Run lists the versions to run side by side. It is empty once the search has ended.
	Run []int `json:"run,omitempty"`
	// The candidates from First to Last are still in question. If there is a step, it is among them with this Confidence.
	First      int     `json:"first"`
	Last       int     `json:"last"`
	Confidence float64 `json:"confidence"`
	// Size is the step as a fraction, negative for a loss, and Low to High an interval of about 95%.
	// It is the culprit's own step once that is found, and until then the difference of the ends.
	Size float64 `json:"size"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Good and Bad are the fresh levels that Size compares, or 0 while unknown.
	Good float64 `json:"good"`
	Bad  float64 `json:"bad"`
	Why  Reason  `json:"why,omitempty"`
}

// Jobs returns how many jobs a clear step takes to find, and the bound, which allows for noise as large as the step.
func Jobs(candidates int) (usual, most int) {
	halvings := bits.Len(uint(max(candidates, 1) - 1))
	return halvings + 2*repeats, 16*halvings + 22
}
