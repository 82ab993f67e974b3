package repo

import "errors"

// Budget bounds what sweeps may spend before a person has to approve them.
type Budget struct {
	JobsPerSweep     int `yaml:"jobs-per-sweep" doc:"A sweep with more jobs waits for approval. With 0, every sweep does."`
	GPUHoursPerSweep int `yaml:"gpu-hours-per-sweep" doc:"So does one that is expected to take more GPU-hours."`
	JobsPerDay       int `yaml:"jobs-per-day" doc:"So does one that would bring the jobs started in the last 24 hours above this."`
	GPUHoursPerDay   int `yaml:"gpu-hours-per-day" doc:"The same for GPU-hours."`
	ActiveSweeps     int `yaml:"active-sweeps" doc:"How many sweeps run at a time. Others wait in line."`
}

// The smallest full sweep that InferenceX has had was of 554 jobs.
func defaultBudget() Budget {
	return Budget{JobsPerSweep: 200, GPUHoursPerSweep: 2000, JobsPerDay: 1000, GPUHoursPerDay: 10_000, ActiveSweeps: 8}
}

// Validate refuses a budget under which nothing could run even when approved.
func (b Budget) Validate() error {
	switch {
	case min(b.JobsPerSweep, b.GPUHoursPerSweep, b.JobsPerDay, b.GPUHoursPerDay) < 0:
		return errors.New("a limit cannot be below 0; to lift one, make it large")
	case b.ActiveSweeps < 1:
		return errors.New("active-sweeps must be 1 or more; to have every sweep approved, set jobs-per-sweep to 0")
	}
	return nil
}

// SweepCheckSettings tune the check that asks for results.
type SweepCheckSettings struct {
	Enabled      bool     `yaml:"enabled" doc:"Publish the sweep check, which passes once every directly affected point has a result."`
	Regressions  Severity `yaml:"regressions" enum:"failure,warning" doc:"What it is to that check when something got slower."`
	RequireReady bool     `yaml:"require-ready" doc:"Let that check pass only while /sweep ready says yes."`
}

// ConfirmSettings let the bot confirm a verdict by itself.
type ConfirmSettings struct {
	Unasked  bool `yaml:"unasked" doc:"Start /sweep confirm when a sweep ends with a regressed or doubtful curve."`
	GPUHours int  `yaml:"gpu-hours" doc:"The most that this may take for one sweep, in all its rounds. The worst curves go first."`
}

// Validate refuses a budget below nothing.
func (s ConfirmSettings) Validate() error {
	if s.GPUHours < 0 {
		return errors.New("gpu-hours cannot be below 0; to confirm only when asked, set unasked to false")
	}
	return nil
}

// WatchSettings are about the steps in the default branch's results.
type WatchSettings struct {
	Comment bool `yaml:"comment" doc:"Tell a merged pull request of a slowdown that points to it, and that no verdict announced."`
}

// OwnRunSettings are about the benchmark runs that a repository starts by itself.
type OwnRunSettings struct {
	Adopt     bool      `yaml:"adopt" doc:"Summarise, judge and count the benchmark runs that the repository starts on a pull request."`
	MergeGate []Pattern `yaml:"merge-gate" doc:"Files whose presence means that only those runs count toward a merge. The first that exists is read for its rules, and never run."`
	Label     string    `yaml:"label" doc:"The label that /sweep official adds. By default it is found in the workflows."`
}

func defaultOwnRunSettings() OwnRunSettings {
	return OwnRunSettings{Adopt: true, MergeGate: []Pattern{"infx/workflows/reuse.py", "utils/find_reusable_sweep_run.py"}}
}
