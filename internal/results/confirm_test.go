package results_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/lists"
	"sweepbot/internal/results"
)

var fourConcs = []int{4, 8, 16, 32}

// swept is a sweep's results of key a. There is a speed for each concurrency, or one for all.
func swept(concs []int, speeds ...float64) (all measurements) {
	for i, conc := range concs {
		m := ran("a", conc, "1/1", speeds[i%len(speeds)])[0]
		m.TaskID = fmt.Sprint("a/", conc)
		m.Fingerprint = "head"
		m.Node = "node-1"
		all = append(all, m)
	}
	return all
}

func baseOf(code string, concs ...int) *results.Base {
	return &results.Base{Points: lists.Map(concs, func(conc int) results.BasePoint { return basePoint("a", conc, code) })}
}

func steadyPast(concs ...int) measurements {
	return history(lists.Map(quiet, func(value float64) measurements { return swept(concs, value/100) })...)
}

// byConc makes the lowest concurrency the cheapest.
func byConc(task string) float64 {
	_, conc, _ := strings.Cut(task, "/")
	return float64(len(conc)*10) + float64(conc[0]-'0')
}

func ask(t *testing.T, now, past measurements, base *results.Base, again bool) results.Question {
	t.Helper()
	questions, unasked := results.Questions(now, past, base, byConc, again)
	if len(questions) != 1 {
		t.Fatalf("want one question, got %+v and %+v", questions, unasked)
	}
	return questions[0]
}

// failed is the speed of a job that gave no row.
const failed = -1

// answer gives each side a speed in each round, the last for all further ones. It stops when the answer does, and stores that.
func answer(t *testing.T, q results.Question, base, head []float64) results.Confirmation {
	t.Helper()
	return answerWith(t, q, func(round int, onBase bool, m results.Measurement) (float64, string) {
		if onBase {
			return base[min(round, len(base)-1)], m.Node
		}
		return head[min(round, len(head)-1)], m.Node
	})
}

// runner gives a job its speed and its node. The measurement has the task, and the node that it is held to.
type runner func(round int, onBase bool, m results.Measurement) (speed float64, node string)

func answerWith(t *testing.T, q results.Question, run runner) results.Confirmation {
	t.Helper()
	var rounds []results.Round
	side := func(tasks []string, node string, onBase bool) (rows measurements) {
		for _, conc := range []int{4, 6, 8, 12, 16, 24, 32} {
			m := swept([]int{conc}, 1)[0]
			m.Node = node
			speed, ranOn := run(len(rounds), onBase, m)
			if speed != failed && slices.Contains(tasks, m.TaskID) {
				m = swept([]int{conc}, speed)[0]
				m.Node = ranOn
				rows = append(rows, m)
			}
		}
		return rows
	}
	for c := q.Answer(nil); c.Outcome == results.ConfirmationOpen; c = c.Answer(rounds) {
		if len(rounds) == q.Rounds {
			t.Fatalf("still open after all %d rounds", q.Rounds)
		}
		var round results.Round
		for _, site := range q.Sites(c.AsksSeconds) {
			round.Base = append(round.Base, side(site.Base, site.Node, true)...)
			round.Head = append(round.Head, side(site.Head, site.Node, false)...)
		}
		rounds = append(rounds, round)
	}
	stored, err := json.Marshal(q.Answer(rounds))
	if err != nil {
		t.Fatal(err)
	}
	var c results.Confirmation
	if err := json.Unmarshal(stored, &c); err != nil {
		t.Fatal(err)
	}
	return c
}

func with(base *results.Base, confirmations ...results.Confirmation) *results.Base {
	return &results.Base{Points: base.Points, Confirmations: confirmations}
}

type speeds = []float64

func TestQuestionsPickTellingPoints(t *testing.T) {
	past, base := steadyPast(fourConcs...), baseOf("1/1", fourConcs...)
	replaced := &results.Base{Points: lists.Map(base.Points, dropped)}
	test := measurements{point(8, 4, map[string]float64{"median_e2el": 2}, "test=smoke")}
	for name, c := range map[string]struct {
		now  measurements
		base *results.Base
		want string
	}{
		"a clear curve":                     {swept(fourConcs, 1), base, ""},
		"the cheapest point":                {swept(fourConcs, 0.95), base, "[a/4] against [a/4]"},
		"the cheapest that showed the loss": {swept(fourConcs, 1, 0.96, 0.96, 0.96), base, "[a/8] against [a/8]"},
		"a part":                            {swept(fourConcs, 1, 1, 1, 0.7), base, "[a/32] against [a/32]"},
		"the curve and a part":              {swept(fourConcs, 0.96, 0.96, 0.96, 0.7), base, "[a/4 a/32] against [a/4 a/32]"},
		"a fallen point":                    {swept(fourConcs, 1, 1, 0.94, 1), base, "[a/16] against [a/16]"},
		"a loss against a stale baseline":   {swept(fourConcs, 0.9), baseOf("2/1", fourConcs...), "[a/4] against [a/4]"},
		"no loss against a stale baseline":  {swept(fourConcs, 1), baseOf("2/1", fourConcs...), "lacks-baseline"},
		"points that moved":                 {swept([]int{6, 12, 24}, 0.96, 0.9, 0.96), replaced, "[a/12] against [a/32 a/16 a/8]"},
		"a dropped peak":                    {swept(fourConcs[:3], 1), &results.Base{Points: append(base.Points[:3:3], dropped(base.Points[3]))}, "not-noise"},
		"a pipeline's test":                 {test, base, "pipeline-test"},
	} {
		questions, unasked := results.Questions(c.now, past, c.base, byConc, false)
		got := slices.Concat(
			lists.Map(questions, func(q results.Question) string { return fmt.Sprint(q.Head, " against ", q.Base) }),
			lists.Map(unasked, func(u results.Unasked) string { return string(u.Why) }))
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
}

func TestAnswers(t *testing.T) {
	q := ask(t, swept(fourConcs, 0.95), steadyPast(fourConcs...), baseOf("1/1", fourConcs...), false)
	for name, c := range map[string]struct {
		base, head speeds
		want       string
	}{
		"a real loss":              {speeds{1}, speeds{0.95}, "confirmed after 2: -5%, base +0%"},
		"noise":                    {speeds{1}, speeds{1}, "noise after 3: +0%, base +0%"},
		"the base is as slow":      {speeds{0.95}, speeds{0.95}, "base-slower after 3: +0%, base -5%"},
		"both, and the head more":  {speeds{0.95}, speeds{0.855}, "confirmed after 2: -10%, base -5%"},
		"one bad run of the head":  {speeds{1}, speeds{0.6, 1}, "noise after 5: -0%, base +0%"},
		"one bad run of the base":  {speeds{1, 0.6, 1}, speeds{0.95}, "confirmed after 4: -5%, base +0%"},
		"one lucky run of a loss":  {speeds{1}, speeds{1, 0.95}, "confirmed after 4: -5%, base +0%"},
		"one job fails":            {speeds{failed, 1}, speeds{1}, "noise after 4: +0%, base +0%"},
		"the base keeps failing":   {speeds{failed}, speeds{1}, "unsettled after 2: +0%, base +0%"},
		"the head serves nothing":  {speeds{1}, speeds{0}, "confirmed after 2: -100%, base +0%"},
		"the head swings for ever": {speeds{1}, slices.Repeat(speeds{0.85, 1.1}, q.Rounds), fmt.Sprintf("unsettled after %d: -3%%, base +0%%", q.Rounds)},
	} {
		a := answer(t, q, c.base, c.head)
		got := fmt.Sprintf("%s after %d: %+.0f%%, base %+.0f%%", a.Outcome, a.RoundsRun, 100*a.Change, 100*a.BaseChange)
		if got != c.want || a.Low > a.Change || a.High < a.Change || a.SameNode != (a.RoundsUsed > 0) {
			t.Errorf("%s: want %q, got %q in %v to %v, same node %v", name, c.want, got, a.Low, a.High, a.SameNode)
		}
	}
	if got := q.Answer(nil).Outcome; got != results.ConfirmationOpen || q.Sites(false)[0].Node != "node-1" {
		t.Errorf("want an open question on node-1, got %s on %v", got, q.Sites(false))
	}
}

func TestAnswersSettleOnlyWhatWasMeasuredAgain(t *testing.T) {
	past, base := steadyPast(fourConcs...), baseOf("1/1", fourConcs...)
	replaced := &results.Base{Points: lists.Map(base.Points, dropped)}
	for name, c := range map[string]struct {
		now  measurements
		base *results.Base
		head float64
		want string
	}{
		"a small loss is withdrawn":       {swept(fourConcs, 0.955), base, 1, "unchanged"},
		"points that were not rerun stay": {swept(fourConcs, 0.9), base, 1, "unchanged; fallen-points"},
		"one that fell further stays":     {swept(fourConcs, 0.94, 0.94, 0.94, 0.905), base, 1, "unchanged; fallen-points"},
		"a part is withdrawn":             {swept(fourConcs, 1, 1, 1, 0.7), base, 1, "unchanged"},
		"a loss is confirmed":             {swept(fourConcs, 0.955), base, 0.955, "regressed"},
		"failed jobs change nothing":      {swept(fourConcs, 0.955), base, failed, "regressed"},
		"a fallen point is cleared":       {swept(fourConcs, 1, 1, 0.94, 1), base, 1, "unchanged"},
		"a fallen point is confirmed":     {swept(fourConcs, 1, 1, 0.94, 1), base, 0.93, "unchanged; TP8 conc 16 -7%"},
		"other points stay stale":         {swept(fourConcs, 0.955), baseOf("2/1", fourConcs...), 1, "inconclusive; stale-baseline"},
		"the only stale point is cleared": {swept(fourConcs[:1], 0.9), baseOf("2/1", fourConcs...), 1, "unchanged"},
		"a stale loss is confirmed":       {swept(fourConcs, 0.9), baseOf("2/1", fourConcs...), 0.9, "regressed; stale-baseline"},
		"a frontier is confirmed":         {swept([]int{6, 12, 24}, 0.9), replaced, 0.9, "regressed; lost-peak; lost-range; lost-middle"},
		"a frontier is withdrawn":         {swept([]int{6, 12, 24}, 0.9), replaced, 1, "unchanged; lost-peak; lost-range; lost-middle; fallen-points"},
	} {
		confirmation := answer(t, ask(t, c.now, past, c.base, false), speeds{1}, speeds{c.head})
		got := only(t, results.Compare(c.now, past, with(c.base, confirmation)))
		if outcome(got) != c.want || got.Confirmation == nil || got.Confirmation.Suspicions != nil {
			t.Errorf("%s: want %q with a summary, got %q with %+v", name, c.want, outcome(got), got.Confirmation)
		}
		for _, f := range got.Findings() {
			if f.Verdict != results.Inconclusive && (f.Verdict == results.Regressed) != (f.Loss() > f.Threshold) {
				t.Errorf("%s: the figures contradict the verdict: %s", name, describe(f))
			}
		}
	}
}

func TestAWithdrawalClearsNoOtherMetric(t *testing.T) {
	timed := func(all measurements, ttfts ...float64) measurements {
		for i := range all {
			all[i].Metrics["median_ttft"] = ttfts[i%len(ttfts)]
		}
		return all
	}
	past, base := timed(steadyPast(fourConcs...), 1), baseOf("1/1", fourConcs...)
	for name, c := range map[string]struct{ first, fresh speeds }{
		"the regression had hidden it": {speeds{1, 1, 1, 5}, speeds{1}},
		"only the rounds show it":      {speeds{1}, speeds{5}},
	} {
		now := timed(swept(fourConcs, 0.96), c.first...)
		round := results.Round{Base: timed(swept(fourConcs, 1), 1), Head: timed(swept(fourConcs, 1), c.fresh...)}
		withdrawal := ask(t, now, past, base, false).Answer([]results.Round{round, round})
		got := only(t, results.Compare(now, past, with(base, withdrawal)))
		if outcome(got) != "unchanged; fallen-points" || got.Doubts[0].Metric != results.TTFT {
			t.Errorf("%s: want a doubt of TTFT, got %q with %+v", name, outcome(got), got.Doubts)
		}
	}
}

func TestWhichConfirmationsHold(t *testing.T) {
	type confirmations = []results.Confirmation
	all := []int{4, 6, 8, 12, 16, 24, 32}
	past, base, now := steadyPast(all...), baseOf("1/1", all...), swept([]int{4, 8, 16}, 0.96)
	q := ask(t, now, past, base, false)
	open, confirmed, unsettled := q.Answer(nil), answer(t, q, speeds{1}, speeds{0.96}), answer(t, q, speeds{failed}, speeds{1})
	withdrawn := answer(t, q, speeds{1}, speeds{1})
	wider := slices.Concat(now, swept([]int{6, 12}, 0.96))
	lucky := swept([]int{4, 8, 16}, 1)
	overruled := answer(t, ask(t, lucky, past, with(base, confirmed), true), speeds{1}, speeds{1})
	pushed := lists.Map(lucky, func(m results.Measurement) results.Measurement {
		m.Fingerprint = "pushed"
		return m
	})
	for name, c := range map[string]struct {
		now   measurements
		base  *results.Base
		given confirmations
		want  string
	}{
		"an open one":                  {now, base, confirmations{open}, "regressed open"},
		"a withdrawal":                 {now, base, confirmations{withdrawn}, "unchanged noise"},
		"fewer points":                 {now[1:], base, confirmations{withdrawn}, "unchanged noise"},
		"more points, as fast":         {slices.Concat(now, swept([]int{32}, 1)), base, confirmations{withdrawn}, "unchanged noise"},
		"more points, slower":          {wider, base, confirmations{withdrawn}, "regressed"},
		"those, asked in vain":         {wider, base, confirmations{withdrawn, answer(t, ask(t, wider, past, with(base, withdrawn), false), speeds{failed}, speeds{1})}, "regressed unsettled"},
		"a rerun that is as slow":      {swept([]int{4, 8, 16}, 0.961), base, confirmations{confirmed}, "regressed confirmed"},
		"a rerun that is far slower":   {swept([]int{4, 8, 16}, 0.8), base, confirmations{confirmed}, "regressed"},
		"a rerun that regresses again": {swept([]int{4, 8, 16}, 0.961), base, confirmations{withdrawn}, "regressed"},
		"a lucky rerun":                {lucky, base, confirmations{confirmed}, "regressed confirmed"},
		"then an open one":             {lucky, base, confirmations{confirmed, open}, "regressed open"},
		"then an unsettled one":        {now, base, confirmations{confirmed, unsettled}, "regressed confirmed"},
		"then a withdrawal":            {lucky, base, confirmations{confirmed, overruled}, "unchanged noise"},
		"confirmed after a withdrawal": {now, base, confirmations{withdrawn, confirmed}, "regressed confirmed"},
		"other code":                   {pushed, base, confirmations{confirmed}, "unchanged"},
		"another base":                 {lucky, baseOf("2/1", all...), confirmations{confirmed}, "inconclusive"},
	} {
		curve := only(t, results.Compare(c.now, past, with(c.base, c.given...)))
		got := string(curve.Verdict)
		if curve.Confirmation != nil {
			got += " " + string(curve.Confirmation.Outcome)
		}
		if got != c.want {
			t.Errorf("%s: want %q, got %q", name, c.want, got)
		}
	}
	questions, unasked := results.Questions(now, past, with(base, open), byConc, false)
	if questions != nil || len(unasked) != 1 || unasked[0].Why != results.AlreadyAsked {
		t.Errorf("want an open question not to be asked twice, got %+v and %+v", questions, unasked)
	}
}

func TestAskingAgainTakesUpWhatIsLeft(t *testing.T) {
	past, base, now := steadyPast(fourConcs...), baseOf("1/1", fourConcs...), swept(fourConcs, 0.94, 0.94, 0.94, 0.905)
	first := answer(t, ask(t, now, past, base, false), speeds{1}, speeds{1})
	q := ask(t, now, past, with(base, first), true)
	got := results.Compare(now, past, with(base, first, answer(t, q, speeds{1}, speeds{1})))
	if !slices.Equal(q.Head, []string{"a/32", "a/16"}) || !got.Clear() {
		t.Errorf("want the other two points asked about and cleared, got %v and %q", q.Head, outcome(got.Curves[0]))
	}
}

func TestAConfirmedLossHidesNoLargerOne(t *testing.T) {
	past, base := steadyPast(fourConcs...), baseOf("1/1", fourConcs...)
	confirmed := answer(t, ask(t, swept(fourConcs, 0.9), past, base, false), speeds{1}, speeds{0.93})
	for speed, want := range map[float64]string{
		0.9:  "-7%, the first point -7%",
		0.84: "-16%, the first point -16%",
		0.98: "-7%, the first point -2%",
	} {
		curve := only(t, results.Compare(swept(fourConcs, speed), past, with(base, confirmed)))
		ofPoint, _ := curve.Points[0].Change()
		if got := fmt.Sprintf("%.0f%%, the first point %.0f%%", 100*curve.Change, 100*ofPoint); got != want {
			t.Errorf("at %v: want %q, got %q", speed, want, got)
		}
	}
}
