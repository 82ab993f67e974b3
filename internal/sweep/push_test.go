package sweep_test

import "testing"

func TestPush(t *testing.T) {
	for name, c := range map[string]struct {
		steps      steps
		want, note string
		cancelling bool
	}{
		"a held request is void":            {steps{hold, push("")}, "not-started(cancelled cancelled)", "void", false},
		"a queued run that it leaves alone": {steps{push("z")}, "pending(waiting waiting)", "", false},
		"a queued run with a changed point": {steps{push("a")}, "not-started(cancelled cancelled)", "before it could start", false},
		"an admitted one":                   {steps{admit, push("a")}, "not-started(cancelled cancelled)", "before it could start", false},
		"a run with one point still of use": {steps{start, push("a")}, "running(waiting waiting)", "", false},
		"a run with none":                   {steps{start, push("a b")}, "running(waiting waiting)", "all the points", true},
		"one that may have been sent":       {steps{send, push("a b")}, "sending(waiting waiting)", "all the points", true},
		"only the changed point is left":    {steps{ran("", "job-passed"), push("b")}, "running(job-passed waiting)", "all the points", true},
		"the unchanged point has failed":    {steps{ran("", "job-failed"), push("b")}, "running(job-failed waiting)", "all the points", true},
		"only the unchanged point is left":  {steps{ran("", "job-passed"), push("a")}, "running(job-passed waiting)", "", false},
		"it only has its results to upload": {steps{ran("", "job-passed job-passed"), push("a b")}, "running(job-passed job-passed)", "", false},
		"it has ended":                      {steps{ran("success", "passed passed"), push("a b")}, "finished(passed passed)", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			s := c.steps.on(queued(1, "a b"))
			equal(t, "runs", runsOf(s), c.want)
			equal(t, "cancelling", first(s).Cancelling, c.cancelling)
			says(t, first(s).Note, c.note)
		})
	}
}

func TestUpToDateWith(t *testing.T) {
	for name, c := range map[string]struct {
		steps steps
		open  bool
		head  string
		want  bool
	}{
		"nothing has changed":      {steps{start}, true, "head", true},
		"a new head":               {steps{start}, true, "pushed", false},
		"which has been handled":   {steps{start, push("")}, true, "pushed", true},
		"and then undone":          {steps{start, push("")}, true, "head", false},
		"closed":                   {steps{start}, false, "head", false},
		"closed and cancelled":     {steps{start, cancel}, false, "head", true},
		"closed after its end":     {steps{ran("success", "passed")}, false, "head", true},
		"the repository's own run": {steps{adopt}, false, "pushed", true},
	} {
		equal(t, name, c.steps.on(queued(1, "a")).UpToDateWith(c.open, c.head), c.want)
	}
}
