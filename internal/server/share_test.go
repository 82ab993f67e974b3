package server

import (
	"maps"
	"slices"
	"testing"

	"sweepbot/internal/store"
)

func dueOf(repo int64, count int) []store.DueSubject {
	return slices.Repeat([]store.DueSubject{{Repo: repo}}, count)
}

func busyOf(repo int64, count int) []int64 { return slices.Repeat([]int64{repo}, count) }

func TestShareOfEachRepository(t *testing.T) {
	var many []store.DueSubject
	first := map[int64]int{}
	for repo := range int64(2 * maxWorkers) {
		many = append(many, dueOf(repo, 1)...)
		if repo < maxWorkers {
			first[repo] = 1
		}
	}
	for name, c := range map[string]struct {
		due  []store.DueSubject
		busy []int64
		want map[int64]int
	}{
		"one repository gets no more than its share": {dueOf(1, 100), nil, map[int64]int{1: maxRepositoryWorkers}},
		"its running jobs count":                     {dueOf(1, 100), busyOf(1, maxRepositoryWorkers-1), map[int64]int{1: 1}},
		"a stalled repository does not hold up another": {
			slices.Concat(dueOf(1, 100), dueOf(2, 1)), busyOf(1, maxRepositoryWorkers), map[int64]int{2: 1},
		},
		"stalled repositories leave another its own workers": {
			dueOf(3, 100), slices.Concat(busyOf(1, maxRepositoryWorkers), busyOf(2, maxRepositoryWorkers)), map[int64]int{3: ownWorkers},
		},
		"two repositories share the rest": {
			slices.Concat(dueOf(1, 100), dueOf(2, 100)), nil, map[int64]int{1: maxRepositoryWorkers, 2: sharedWorkers - maxRepositoryWorkers},
		},
		"the replica has a limit": {many, nil, first},
	} {
		got := map[int64]int{}
		for _, subject := range share(c.due, c.busy) {
			got[subject.Repo]++
		}
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestSubjectOnWhichAPersonWaitsGoesFirst(t *testing.T) {
	due := []store.DueSubject{{ID: 1, Repo: 1}, {ID: 2, Repo: 1}, {ID: 3, Repo: 1, Awaited: true}}
	got := share(due, busyOf(1, maxRepositoryWorkers-2))
	if want := []store.DueSubject{due[2], due[0]}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
