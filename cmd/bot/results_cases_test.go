package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/results"
	"sweepbot/internal/testkit"
)

// verdictCase is a made-up history of the default branch, and a run to judge. Its answer is model-labelled.
type verdictCase struct {
	Name, Expect, Truth string
	History             [][]row
	Rows                []row
}

func TestVerdictCases(t *testing.T) {
	file, err := os.Open("testdata/verdicts.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for _, c := range testkit.DecodeLines[verdictCase](t, file) {
		t.Run(c.Name, func(t *testing.T) {
			db := newResultsDatabase(t)
			for i, rows := range c.History {
				db.store(fmt.Sprintf("c%06d", i), time.Duration(i)*time.Hour, db.file("run.json", rows))
			}
			now := db.file("now.json", c.Rows)
			text, comparison := db.succeed("compare", now), db.compare(now)
			verdict, _, _ := strings.Cut(text, "\n")
			t.Log(verdict)
			isWorse := comparison.Count(results.Regressed) > 0 || strings.Contains(verdict, "worse in part")
			isClear := strings.Contains(verdict, "nothing got slower")
			holds := map[string]bool{"worse": isWorse, "not-worse": !isWorse, "better": comparison.Count(results.Improved) > 0, "clear": isClear, "not-clear": !isClear}
			if !holds[c.Expect] {
				t.Errorf("want %s, as %s; got:\n%s", c.Expect, c.Truth, text)
			}
		})
	}
}
