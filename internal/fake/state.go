package fake

import (
	"maps"
	"slices"

	"sweepbot/internal/lists"
)

// State is everything that has happened so far. Its lists are oldest first. It
// never changes, and shares parts with other states, so it is only to be read.
type State struct {
	// Branches maps a branch's name to its commit. Forks' branches are left out.
	Branches     map[string]string
	PullRequests []PullRequest
	Comments     []Comment
	Checks       []CheckRun
	Runs         []Run
	// Deliveries, Registrations and Mishaps are those of all repositories.
	Deliveries    []Delivery
	Registrations []Registration
	Mishaps       map[Mishap]int
	// FaultsFired is whether every fault injected in this repository has fired.
	FaultsFired bool
	Traffic
}

// Traffic counts the API calls received.
type Traffic struct {
	// Requests has them all, refused ones included.
	Requests map[Route]int
	// NotModified has those of Requests that got a 304, and so cost nothing.
	NotModified map[Route]int
	// Writes are those that ask for a change to the repository.
	Writes int
	// Limited are those that the installation's rate limits refused.
	Limited int
	// Abandoned are those that their client gave up on during a Stall.
	Abandoned int
}

func (t Traffic) clone() Traffic {
	t.Requests = maps.Clone(t.Requests)
	t.NotModified = maps.Clone(t.NotModified)
	return t
}

// PullRequest returns the pull request with this number, or the zero value.
func (s State) PullRequest(number int) PullRequest {
	return last(s.PullRequests, func(p PullRequest) bool { return p.Number == number })
}

// Comment returns the comment with this id, or the zero value.
func (s State) Comment(id int64) Comment {
	return last(s.Comments, func(c Comment) bool { return c.ID == id })
}

// BotComments lists the App's comments on an issue or pull request.
func (s State) BotComments(number int) []Comment {
	return where(s.Comments, func(c Comment) bool { return c.Number == number && c.Author == BotLogin })
}

// Check returns a commit's newest check run of this name, or the zero value.
func (s State) Check(sha, name string) CheckRun {
	return last(s.Checks, func(c CheckRun) bool { return c.HeadSHA == sha && c.Name == name })
}

// Run returns the workflow run with this id, or the zero value.
func (s State) Run(id int64) Run {
	return last(s.Runs, func(r Run) bool { return r.ID == id })
}

// LastDelivery returns the newest delivery of an event and action, or the zero value.
func (s State) LastDelivery(event, action string) Delivery {
	return last(s.Deliveries, func(d Delivery) bool { return d.Event == event && d.Action == action })
}

// Delivered reports whether no webhook is waiting or on its way.
func (s State) Delivered() bool {
	return !slices.ContainsFunc(s.Deliveries, func(d Delivery) bool { return !d.Done })
}

// RequestCount is the number of API calls received on all routes.
func (s State) RequestCount() int {
	total := 0
	for _, count := range s.Requests {
		total += count
	}
	return total
}

func last[T any](values []T, match func(T) bool) (found T) {
	for _, value := range slices.Backward(values) {
		if match(value) {
			return value
		}
	}
	return found
}

func where[T any](values []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(values), func(value T) bool { return !match(value) })
}

func clones[T any, P interface{ clone() T }](values []P) []T { return lists.Map(values, P.clone) }
