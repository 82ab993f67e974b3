package checks_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
	"sweepbot/internal/testkit"
)

const (
	failsInLog    = "failure " + logPath + ":"
	warnsInLog    = "warning " + logPath + ":"
	failsInMaster = "failure " + masterPath + ":"
	warnsInMaster = "warning " + masterPath + ":"

	onlyAgentic = "  scenario-type: [agentic-coding]\n"
	onlyFixed   = "  scenario-type: [fixed-seq-len]\n"
	evalsOnly   = "  evals-only: true\n"
	appendOnly  = "  append-only: true\n"
)

var (
	longerRange  = edit(master, "wren-h200:", "conc-end: 64", "conc-end: 128")
	shorterRange = edit(master, "wren-h200:", "conc-end: 64", "conc-end: 32")
	withoutH200  = wrenB200 + heron
)

func TestCoverage(t *testing.T) {
	expect(t, map[string]expectation{
		"nothing changes": want(pull{}),
		"no entry":        want(change(bumped("wren-h200"), oldLog), failsInMaster+"2: wren-h200 is changed, but no new entry in perf-changelog.yaml names it"),
		"named":           want(change(bumped("wren-h200"), oldLog+entry("wren-h200"))),
		"pattern":         want(change(bumped("wren-b200", "heron-b200"), oldLog+entry(`"*-b2*"`))),
		"two of three": want(change(bumped("wren-h200", "wren-b200", "heron-b200"), oldLog+entry("wren-*")),
			failsInMaster+"30: heron-b200 is changed"),
		"new key":         want(change(master+config("lark", "h200"), oldLog), failsInMaster+"46: lark-h200 is added"),
		"first changelog": want(change(bumped("wren-h200"), entry("wren-h200")).from(logPath, absent)),
		"surplus key": want(change(bumped("wren-h200"), oldLog+entry("wren-h200", "heron-b200")),
			warnsInLog+"16: heron-b200 is named, but this pull request does not change it"),
		"wide pattern": want(change(bumped("wren-h200"), oldLog+entry("wren*")),
			warnsInLog+"15: wren* matches 1 key that this pull request does not change: wren-b200"),
		"typo": want(change(bumped("wren-h200"), oldLog+entry("wren-h20")),
			failsInLog+`15: "wren-h20" matches no config key; did you mean "wren-h200"?`, failsInMaster+"2:"),
		"key of an old entry": want(change(master, oldLog+entry("wren-h20")+entry("wren-h20")).from(logPath, oldLog+entry("wren-h20")),
			failsInLog+`21: "wren-h20" matches no config key; it was removed earlier`),
		"? is no wildcard": want(change(master, oldLog+entry("wren-?200")), failsInLog+`15: "wren-?200" matches no config key`),
		"evals only": want(change(bumped("wren-h200"), oldLog+entry("wren-h200")+"  evals-only: true\n"),
			failsInMaster+"2: wren-h200 is changed, but its entry asks for evals only"),
		"all evals":                      want(change(bumped("wren-h200"), oldLog+entry("wren-h200")+"  all-evals: true\n"), failsInMaster+"2:"),
		"evals beside a measuring entry": want(change(bumped("wren-h200"), oldLog+entry("wren-h200")+"  all-evals: true\n"+entry("wren-h200"))),
		"evals only for one scenario": want(change(bumped("heron-b200"), oldLog+entry("heron-b200")+onlyAgentic+evalsOnly+entry("heron-b200")+onlyFixed),
			failsInMaster+"30: heron-b200 is changed, but its entry asks for evals only"),

		"one scenario of two": want(change(bumped("heron-b200"), oldLog+entry("heron-b200")+onlyAgentic),
			failsInMaster+"30: heron-b200 is changed in fixed-seq-len, which the scenario-type of its new entry leaves out"),
		"an entry for each scenario": want(change(bumped("heron-b200"), oldLog+entry("heron-b200")+onlyAgentic+entry("heron-b200")+onlyFixed)),
		"the scenario that changes":  want(change(edit(master, "agentic", "[2, 4]", "[2, 4, 8]"), oldLog+entry("heron-b200")+onlyAgentic)),
		"a scenario that we do not know": want(change(master+"    video: [{ clips: 3 }]\n", oldLog+entry("heron-b200")+"  scenario-type: [video]\n"),
			warnsInMaster+"46: heron-b200: unknown field", warnsInMaster+"46: heron-b200 has the unknown scenario video"),
		"an unknown scenario left out": want(change(master+"    video: [{ clips: 3 }]\n", oldLog+entry("heron-b200")+onlyFixed),
			failsInMaster+"46: heron-b200 is changed in video", warnsInMaster+"46:", warnsInMaster+"46:"),
	})
}

func TestRemovals(t *testing.T) {
	saying := func(text string) string { return edit(entry("wren-b200"), "", "Mine", text) }
	expect(t, map[string]expectation{
		"no entry": want(change(withoutH200, oldLog),
			failsInMaster+`0: wren-h200 is removed, but no new entry in perf-changelog.yaml names it (to let pure removals pass, set check.removals to "warning"`),
		"named":                        want(change(withoutH200, oldLog+entry("wren-h200"))),
		"another key":                  want(change(edit(withoutH200, "", "v1", "v2"), oldLog+entry("wren-b200")), failsInMaster+"0: wren-h200 is removed"),
		"another key, for a processor": want(change(edit(withoutH200, "", "v1", "v2"), oldLog+entry("wren-b200")).under(earlyProcessor), warnsInMaster+"0: wren-h200 is removed"),
		"mentioned":                    want(change(withoutH200, oldLog+saying("Drop wren-h200.")).under(earlyProcessor).with(strictRemovals)),
		"mentioned by a pattern":       want(change(withoutH200, oldLog+saying("Drop the `*-h200` keys")).under(earlyProcessor).with(strictRemovals)),
		"a longer key is mentioned": want(change(withoutH200, oldLog+saying("Drop wren-h200-mtp *")).under(earlyProcessor).with(strictRemovals),
			failsInMaster+"0: wren-h200 is removed", warnsInLog+"15: wren-b200 is named"),
		"points, where every entry runs jobs": want(change(shorterRange, oldLog).under(recentProcessor), warnsInMaster+"14:"),
		"points, where the settings insist":   want(change(shorterRange, oldLog).under(recentProcessor).with(strictRemovals), failsInMaster+"14:"),
		"points, where keys can be retired":   want(change(shorterRange, oldLog).under(recentProcessor+"entry.retired"), failsInMaster+"14:"),
		"as a warning":                        want(change(withoutH200, oldLog).with(lenientRemovals), warnsInMaster+"0: wren-h200 is removed"),
		"named, for a processor": want(change(withoutH200, oldLog+entry("wren-h200")).under(earlyProcessor),
			failsInLog+"15: wren-h200 is removed, and utils/process_changelog.py refuses"),
		"points":                   want(change(shorterRange, oldLog), failsInMaster+"14: wren-h200 is changed, but no new entry in perf-changelog.yaml names it (to let"),
		"points as a warning":      want(change(shorterRange, oldLog).with(lenientRemovals), warnsInMaster+"14:"),
		"points and another image": want(change(edit(shorterRange, "", "v1", "v2"), oldLog).with(lenientRemovals), failsInMaster+"2:"),
		"points of the scenario left out": want(
			change(edit(edit(master, "heron-b200:", "end: 64", "end: 32"), "agentic", "4]", "4, 8]"), oldLog+entry("heron-b200")+onlyAgentic).with(lenientRemovals),
			warnsInMaster),
	})
}

func TestNewEntriesAreValidated(t *testing.T) {
	own := entry("wren-h200")
	adding := func(text string) pull { return change(bumped("wren-h200"), oldLog+text) }
	edited := func(old, replacement string) pull { return adding(edit(own, "", old, replacement)) }
	asText := "- config-keys: [wren-h200]\n  description: |\n    - Mine\n    PR: " + ownLink + "\n"
	expect(t, map[string]expectation{
		"no description":       want(edited("  description:\n    - \"Mine\"\n", ""), failsInLog+"14: the entry has no description"),
		"bare star":            want(edited("- wren-h200", "- *-h200"), failsInLog+"15: not valid YAML: unknown anchor '-h200' referenced; a pattern that starts with * needs quotes", failsInMaster),
		"empty list":           want(edited("\n    - \"Mine\"", " []"), failsInLog+"16: description is empty"),
		"blank description":    want(edited("Mine", " "), failsInLog+"17: the description is empty"),
		"unquoted colon":       want(edited(`"Mine"`, "Image: v2"), failsInLog+"17: YAML reads this description as a mapping"),
		"keys not a list":      want(edited("\n    - wren", " wren"), failsInLog+"14: config-keys must be a list"),
		"no mapping":           want(adding(own+"- oops\n"), failsInLog+"19: an entry must be a mapping"),
		"no link":              want(edited(ownLink, ""), failsInLog+"18: the entry has no pr-link"),
		"repeated field":       want(adding(own+"  description: [Again]\n"), failsInLog+"19: description is written twice"),
		"unknown field":        want(adding(own+"  eval-only: true\n"), warnsInLog+`19: unknown field "eval-only"; did you mean "evals-only"?`),
		"no truth value":       want(adding(own+"  all-evals: maybe\n"), failsInLog+"19: all-evals must be true or false"),
		"no size":              want(adding(own+"  eval-min-prefill-ep: 0\n"), failsInLog+"19: eval-min-prefill-ep must be"),
		"unknown scenario":     want(adding(own+"  scenario-type: [fixed-seq-len, agentic]\n"), failsInLog+`19: unknown scenario "agentic"`),
		"field before its day": want(adding(own+onlyFixed).under(earlyProcessor), failsInLog+"19: utils/process_changelog.py does not know scenario-type"),
		"description as text":  want(adding(asText), warnsInLog+"14: the description should be a list"),
		"text in its day":      want(adding(asText).under(earlyProcessor).from(textSchema())),
		"mid-file":             want(change(bumped("wren-h200"), own+oldLog), warnsInLog+"2: this new entry comes before older ones"),
		"no final newline":     want(adding(strings.TrimSpace("#"+own)), warnsInLog+"0: the file does not end with a newline"),
		"too many patterns":    want(change(master, oldLog+entry(slices.Repeat([]string{"w*"}, 1001)...)), failsInLog+"14: the new entries have more than 1000 patterns"),

		"conflict markers": want(adding("<<<<<<< HEAD"+own+"======="+own+">>>>>>> main\n"), failsInLog+"13: not valid YAML: a merge conflict marker", failsInMaster),
		"quoted markers":   want(edited("Mine", "a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> main\n"), failsInLog+"16: merge conflict markers"),
		"wrong indent":     want(edited("- config", "  - config"), failsInLog+"14: not valid YAML", failsInMaster),
		"second document":  want(adding("...\n"+own), failsInLog),

		"placeholder":          want(edited("/42", "/XXX"), warnsInLog+"18: the link "+repoURL+"/pull/XXX does not end in a pull request's number; this one is 42"),
		"another's link":       want(edited("/42", "/41"), warnsInLog+"18: the link is to pull request 41, but this one is 42"),
		"strict placeholder":   want(edited("/42", "/XXX").with(strictLinks), failsInLog+"18:"),
		"strict, another's":    want(edited("/42", "/41").with(strictLinks), failsInLog+"18:"),
		"earlier name":         want(edited("bench", "earlier-name").with(strictLinks)),
		"local placeholder":    want(edited("/42", "/XXX").with(strictLinks).locally(), warnsInLog+"18:"),
		"merge queue":          want(adding(own + relinked(own, repoURL+"/pull/43")).with(strictLinks).locally()),
		"CRLF and a BOM":       want(change(bumped("wren-h200"), crlf(oldLog+own))),
		"alias of an old text": want(change(bumped("wren-h200"), anchored+edit(own, "", `"Mine"`, "*first")).from(logPath, anchored)),
		"flow style": want(change(bumped("wren-h200"), "[{config-keys: [wren-h200], description: [中文], pr-link: '"+ownLink+"'}]\n").
			from(logPath, "[]\n")),
	})
}

var anchored = edit(oldLog, "", `"Add Wren"`, `&first "Add Wren"`)

func textSchema() (path, source string) {
	return "utils/matrix_logic/validation.py", "class ChangelogEntry(BaseModel):\n    description: str\n"
}

func TestOldEntries(t *testing.T) {
	first, second, _ := strings.Cut(oldLog, "\n\n")
	first += "\n"
	spliced := edit(oldLog, "\n\n", "    - heron-b200\n", "    - wren-h200\n  description:\n    - Mine\n  pr-link: "+ownLink+"\n    - heron-b200\n")
	misindented := oldLog + "\n  - config-keys:\n    - gone\n  description:\n    - Theirs\n  pr-link: " + repoURL + "/pull/11\n"
	long := anchored + strings.Repeat(entry("wren-h200"), 3) + edit(entry("wren-b200"), "", `"Mine"`, "*first")
	expect(t, map[string]expectation{
		"deleted":      want(change(master, first), failsInLog+"0: the old entry for heron-b200, wren-b200 ("+repoURL+"/pull/9) is deleted"),
		"file deleted": want(change(master, absent), failsInLog+"0: the old entry for wren-*", failsInLog+"0: the old entry for heron"),
		"reworded":     want(change(master, edit(oldLog, "", "Add Wren", "Add wren")), failsInLog+"1: the old entry for wren-* (https://example.com/acme/earlier-name/pull/7) is edited"),
		"a key slipped in": want(change(bumped("wren-h200"), edit(oldLog, "", "- heron-b200", "- heron-b200\n    - wren-h200")),
			failsInLog+"7: the old entry for heron-b200", failsInMaster+"2: wren-h200 is changed"),
		"spliced":          want(change(master, spliced), failsInLog+"14: description is written twice"),
		"link corrected":   want(change(master, edit(oldLog, "", "earlier-name/pull/7", "bench/pull/8"))),
		"link in the text": want(change(master, edit(oldLog, "", "Wren", repoURL+"/pull/5")).from(logPath, edit(oldLog, "", "Wren", repoURL+"-old/pull/5"))),
		"whitespace":       want(change(master, "# Log\n"+strings.NewReplacer("    - ", "  - ", `"`, "'", "\n\n", "  \n", "Add ", "Add  ").Replace(oldLog))),
		"reordered":        want(change(master, second+first)),
		"exact copy":       want(change(bumped("wren-h200", "wren-b200"), oldLog+first), warnsInLog+"17: the link is to pull request 7"),
		"anchor lost":      want(change(master, edit(long, "", "&first ", "")).from(logPath, long), failsInLog+"35: not valid YAML"),

		"broken base left alone": want(change(bumped("wren-h200"), misindented+entry("wren-h200")).from(logPath, misindented),
			warnsInLog+"0: the base branch's version has an error"),
		"broken base fixed": want(change(master, edit(misindented, "pull/9", "  - config", "- config")).from(logPath, misindented),
			warnsInLog+"0: the base branch's version has an error"),
		"fixed entries cover nothing": want(change(bumped("wren-b200"), edit(misindented, "pull/9", "  - config", "- config")).from(logPath, misindented),
			failsInMaster+"16:", warnsInLog),
		"broken further": want(change(master, misindented+"- config-keys: [\n").from(logPath, misindented), failsInLog, warnsInLog),
		"splice fixed":   want(change(master, oldLog+entry("wren-h200")).from(logPath, spliced)),
	})
}

func TestAppendOnly(t *testing.T) {
	own := oldLog + entry("wren-h200") + appendOnly
	expect(t, map[string]expectation{
		"a new point": want(change(longerRange, own).under(recentProcessor)),
		"a new image": want(change(edit(longerRange, "", "v1", "v2"), own),
			failsInLog+"19: the entry is append-only, but wren-h200 changes or loses 3 existing points (image: v1 → v2"),
		"a lost point": want(change(shorterRange, own), failsInLog+"19: the entry is append-only, but wren-h200 changes or loses 1 existing point"),
		"a lost key":   want(change(edit(longerRange, "", wrenB200, ""), own), failsInMaster+"0: wren-b200 is removed", failsInLog+"19: the entry is append-only, but wren-b200 changes or loses 3"),
		"with evals":   want(change(longerRange, own+"  eval-min-prefill-ep: 2\n"), failsInLog+"19: append-only runs no evals"),
		"a new key": want(change(master+config("lark", "h200"), oldLog+entry("lark-h200")+appendOnly),
			warnsInLog+"19: the entry is append-only, but lark-h200 gains points that are on no existing curve"),
		"beside an ordinary entry": want(change(edit(longerRange, "wren-b200:", "v1", "v2"), own+entry("wren-b200")).under(recentProcessor),
			failsInLog+"19: this pull request needs an ordinary entry too"),
		"a new key, for a processor": want(change(master+config("lark", "h200"), oldLog+entry("lark-h200")+appendOnly).under(recentProcessor), failsInLog+"19:"),
		"no new point":               want(change(master, own).under(recentProcessor), failsInLog+"19: the entry is append-only, but its keys gain no point", warnsInLog+"15:"),
		"beside a reshape": want(change(edit(longerRange, "wren-b200:", "tp: 4", "tp: 4, ep: 1"), own).under(recentProcessor),
			failsInLog+"19: the entry is append-only, but wren-b200 is rewritten too"),
	})
}

func TestConfigFaults(t *testing.T) {
	broken := edit(master, "wren-b200:", "64 }", "64 ]")
	lacking := edit(master, "heron-b200:", "  image: serve:v1\n", "")
	objectionable := edit(master, "wren-h200:", "  model:", "  warmup: 3\n  model:")
	expect(t, map[string]expectation{
		"broken":           want(change(broken, oldLog+entry("wren-b200")), failsInMaster+"28: not valid YAML"),
		"untouched":        want(pull{}.from(masterPath, broken).to("README.md", "Hello")),
		"lines moved":      want(change("#\n"+broken, oldLog).from(masterPath, broken), warnsInMaster+"29: not valid YAML"),
		"folder moved":     want(change(lacking, oldLog).from(masterPath, absent).from(".github/"+masterPath, lacking).to(".github/"+masterPath, absent), warnsInMaster),
		"fixed":            want(pull{}.from(masterPath, broken).to(masterPath, master), warnsInMaster+"0: the base branch's version has an error", warnsInMaster+"15: wren-b200 cannot be read on the base"),
		"uncovers another": want(change(lacking, oldLog+entry("wren-b200")).from(masterPath, edit(lacking, "wren-b200:", "64 }", "64 ]")), warnsInMaster+"30: heron-b200: image is missing", warnsInMaster+"0:"),
		"hidden by an old one": want(change(edit(broken, "heron-b200:", "64 }", "64 ]"), oldLog+entry("heron-b200")).from(masterPath, broken),
			failsInMaster+"29: heron-b200 can no longer be read", warnsInMaster+"28:"),
		"objection":               want(change(objectionable, oldLog+entry("wren-h200")), warnsInMaster+"3: wren-h200:"),
		"objection to the base":   want(change(edit(objectionable, "wren-b200:", "  model:", "  warmup: 3\n  model:"), oldLog+entry("wren-b200")).from(masterPath, objectionable)),
		"a key twice":             want(change(master+wrenH200, oldLog), failsInMaster+"46: wren-h200 is written twice in this file"),
		"a key twice in the base": want(change("#\n"+master+wrenH200, oldLog).from(masterPath, master+wrenH200), warnsInMaster+"47: wren-h200 is written twice"),
		"settings":                want(pull{}.to(repo.SettingsPath, "check:\n  removals: warn\n"), "failure "+repo.SettingsPath+`:2: check.removals cannot be "warn"`),
		"a command for pushes":    want(pull{}.to(repo.SettingsPath, "on-push: /sweep --smok3\n"), "failure "+repo.SettingsPath+":1: on-push: unknown flag"),
		"good settings":           want(pull{}.to(repo.SettingsPath, "check:\n  removals: warning\n")),
	})
}

func TestAffectedKeysSayWhetherTheyAreCovered(t *testing.T) {
	verdict := change(bumped("wren-h200", "heron-b200"), oldLog+entry("wren-h200")).verdict(t)
	covered := map[string]bool{}
	for _, key := range verdict.Affected {
		covered[key.Name] = key.Covered
	}
	if diff := cmp.Diff(map[string]bool{"wren-h200": true, "heron-b200": false}, covered); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(verdict.Problems) != 1 || verdict.Problems[0].Key != "heron-b200" {
		t.Errorf("problems: %+v", verdict.Problems)
	}
}

func TestAdvisoryKeysNeedNoEntryButMayHaveOne(t *testing.T) {
	for _, log := range []string{oldLog, oldLog + entry("wren-h200")} {
		in := change(master, log).input(t)
		in.Impact.Advisory = []diffscan.Key{{Name: "wren-h200"}}
		in.Impact.Warnings = []diffscan.Reason{{Path: "run.sh", Line: 3, Detail: "100% lost"}}
		if diff := cmp.Diff([]string{"warning run.sh:3: 100% lost"}, outline(evaluate(t, in))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestObserveOnlyShowsFailuresAndPasses(t *testing.T) {
	verdict := change(longerRange, oldLog).with(func(s *repo.CheckSettings) { s.ObserveOnly = true }).verdict(t)
	if !verdict.Passed() || len(verdict.Findings()) != 1 || verdict.Suggestion == "" {
		t.Errorf("verdict: %+v", verdict)
	}
}

func TestTheChangelogIsFetchedOnlyWhenItMatters(t *testing.T) {
	outage := errors.New("outage")
	withLog := func(id string) *repo.Snapshot {
		return repo.NewSnapshot("", map[string]repo.Entry{logPath: {ID: id}}, func(string) ([]byte, error) { return nil, outage }, repo.NewCache(1))
	}
	in := pull{}.input(t)
	in.Impact.BaseTree, in.Impact.HeadTree = withLog("a"), withLog("a")
	if verdict := evaluate(t, in); !verdict.Passed() {
		t.Errorf("problems: %q", outline(verdict))
	}
	in.Impact.HeadTree = withLog("b")
	if _, err := checks.Evaluate(in); !errors.As(err, new(*repo.SourceError)) {
		t.Errorf("error: %v", err)
	}
}

func TestTheReadySettingsLetPureRemovalsPass(t *testing.T) {
	content, err := os.ReadFile(filepath.Join(testkit.Root(), "deploy", "inferencex", "sweepbot.yml"))
	if err != nil {
		t.Fatal(err)
	}
	in := change(withoutH200, oldLog).under(recentProcessor).input(t)
	in.Impact.Settings, err = repo.LoadSettings(snapshot(files{repo.SettingsPath: string(content)}))
	if err != nil {
		t.Fatal(err)
	}
	if verdict := evaluate(t, in); !verdict.Passed() || len(verdict.Problems) != 1 {
		t.Errorf("problems: %q", outline(verdict))
	}
}
