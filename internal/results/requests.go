package results

import "strings"

// The fields in which rows count their requests.
const (
	recordsTotal       = "request_accounting.records_total"
	recordsFailed      = "request_accounting.records_error_dropped"
	recordsWarmUp      = "request_accounting.records_warmup_dropped"
	requestsTotal      = "num_requests_total"
	requestsSuccessful = "num_requests_successful"
	outcomeRequested   = "benchmark_outcome.requested"
	outcomeCompleted   = "benchmark_outcome.completed"
	outcomeStatus      = "benchmark_outcome.status"
)

var requestCounts = []string{recordsTotal, recordsFailed, recordsWarmUp, requestsTotal, requestsSuccessful, outcomeRequested, outcomeCompleted}

const (
	// leastSuccess is the share of its requests that InferenceX demands of a job.
	leastSuccess = 0.9
	// leastSuccessWithWarmUp takes its place where warm-up requests cannot be told from failed ones.
	leastSuccessWithWarmUp = 0.6
)

// Success is the share of the row's requests that did not fail, if it counts them.
func (r Row) Success() (float64, bool) {
	share, _, ok := r.successAndLeast()
	return share, ok
}

func (r Row) successAndLeast() (share, least float64, ok bool) {
	if completed, ok := r.Metrics[outcomeCompleted]; ok && r.Metrics[outcomeRequested] > 0 {
		return shareOf(completed, r.Metrics[outcomeRequested]), leastSuccess, true
	}
	total, _ := r.metric(recordsTotal, requestsTotal)
	if total <= 0 {
		return 0, 0, false
	}
	warmUp, countsWarmUp := r.Metrics[recordsWarmUp]
	successful, countsSuccessful := r.Metrics[requestsSuccessful]
	if countsSuccessful && countsWarmUp && total > warmUp {
		return shareOf(successful, total-warmUp), leastSuccess, true
	}
	if failed, ok := r.Metrics[recordsFailed]; ok {
		return shareOf(total-failed, total), leastSuccess, true
	}
	return shareOf(successful, total), leastSuccessWithWarmUp, countsSuccessful
}

func shareOf(part, whole float64) float64 { return min(max(part/whole, 0), 1) }

// AdmitsFailure reports whether the row itself shows that its benchmark failed. Only its job can tell the opposite.
func (r Row) AdmitsFailure() bool {
	share, least, counted := r.successAndLeast()
	return counted && share < least || strings.EqualFold(r.Labels[outcomeStatus], "failed")
}

// IsUploadedAnyway reports whether a job that fails uploads such a row too, as agentic ones do.
func (r Row) IsUploadedAnyway() bool { return r.isAgentic() && r.Task() == "" }
