package server

import "sweepbot/internal/store"

const (
	// A repository always gets ownWorkers at once, whatever the others do. So repositories
	// whose requests hang cannot hold up a healthy one.
	ownWorkers = 2
	// It gets up to maxRepositoryWorkers while fewer than sharedWorkers are busy in all, which bounds memory.
	maxRepositoryWorkers, sharedWorkers = 8, 12
	// maxWorkers bounds the passes of one replica.
	maxWorkers = 100
)

// share picks the due subjects that get a job now. Busy has a repository's id for each of its subjects that already has one.
// Those on which a person waits go first, so that they get what a rate limit allows before the upkeep of the others.
func share(due []store.DueSubject, busy []int64) []store.DueSubject {
	taken := map[int64]int{}
	for _, repo := range busy {
		taken[repo]++
	}
	total := len(busy)
	var picked []store.DueSubject
	for _, awaited := range []bool{true, false} {
		for _, subject := range due {
			fits := taken[subject.Repo] < ownWorkers || taken[subject.Repo] < maxRepositoryWorkers && total < sharedWorkers
			if subject.Awaited == awaited && fits && total < maxWorkers {
				picked = append(picked, subject)
				taken[subject.Repo]++
				total++
			}
		}
	}
	return picked
}
