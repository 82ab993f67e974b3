package sweep

import "time"

// Timing is how long one finished job took. Estimates learn from these.
type Timing struct {
	JobID int64
	JobType
	Duration time.Duration
}

// JobType is what bears on how long a job takes. What is not known is "".
type JobType struct{ Class, Runner, Key, Workload string }
