package commands_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"sweepbot/internal/commands"
	"sweepbot/internal/matrix"
)

func TestParseReadsCommentsAsPeopleTypeThem(t *testing.T) {
	type command = commands.Command
	type selection = matrix.Command
	bare := command{Verb: commands.Run}
	keyAt := command{Verb: commands.Run, Select: selection{Keys: []string{"a-*-b*"}, Concs: []int{4, 8}}}
	for comment, want := range map[string]command{
		"/sweep":                             bare,
		"\r\n  /SWEEP  \r\n":                 bare,
		"\ufeff/sweep\u00a0":                 bare,
		"Looks good.\n/sweep\nThanks!":       bare,
		"> /sweep other\n\n/sweep":           bare,
		"- fixed the image\n/sweep":          bare,
		"/sweep\n--\nSent from my phone":     bare,
		"/sweep <!-- again -->":              bare,
		"/sweep\n\n/sweep":                   bare,
		"```\n/sweep other\n```\n/sweep":     bare,
		"<code>x</code>\n\n/sweep":           bare,
		"<!-- template -->\n/sweep":          bare,
		"/sweep a-*-b* --conc 4 8":           keyAt,
		"/sweep “a-*-b*” —conc 4, 8":         keyAt,
		"/sweep `a-*-b*` –CONC=4,8":          keyAt,
		"/sweep a-\\*-b\\* \\\r\n--conc 4 8": keyAt,
		"/sweep\\\n  ‘a–*–b*’ \\\n  --conc 4 \\\n8\nand then we merge": keyAt,

		"/sweep\nsome-long-key looks slow, --smoke did not show it": bare,
		"/sweep a-*-b* --conc 8 4 4":                                keyAt,
		"/sweep --test-mode a":                                      {Verb: commands.Run, Smoke: true, Select: selection{Keys: []string{"a"}}},
		"/sweep --shared --evals":                                   {Verb: commands.Run, Shared: true, Select: selection{RunEvals: true}},
		"/sweep --fail-fast":                                        {Verb: commands.Run, Switches: []string{"fail-fast"}},
		"/sweep Plan Full-Sweep --test-mode --model dsr1": {
			Verb: commands.Plan, Select: selection{Sub: matrix.FullSweep, TestMode: true, Prefixes: []string{"dsr1"}},
		},
		"/sweep test-config --key a --seq-len 1K1K": {
			Verb: commands.Run, Select: selection{Sub: matrix.TestConfig, Keys: []string{"a"}, Lengths: []string{"1k1k"}},
		},
		"/sweep plan disagg --gpu GB200 --retries 2 --test-model a --force": {
			Verb: commands.Plan, Backend: "gitlab", Arguments: []string{"--gpu", "GB200", "--test-model", "a"}, Retries: 2, Force: true,
		},
		"/sweep --repeat 1":                    {Verb: commands.Run, Repeat: 1, Force: true},
		"/sweep --repeat 3":                    {Verb: commands.Run, Repeat: 3, Force: true},
		"/sweep disagg --repeat 2":             {Verb: commands.Run, Backend: "gitlab", Repeat: 2, Force: true},
		"/sweep plan Confirm a":                {Verb: commands.Plan, Confirm: true, Select: selection{Keys: []string{"a"}}},
		"/sweep accept: it's the safer kernel": {Verb: commands.Accept, Reason: "it's the safer kernel"},
		"/sweep bisect a —good `v1.2` --bad=https://example.com/acme/x/commit/abc1234": {
			Verb: commands.Run, Bisect: true, Good: "v1.2", Bad: "abc1234", Select: selection{Keys: []string{"a"}},
		},
		"/sweep full-sweep --help":            {Verb: commands.Help},
		"/sweep Approve #12":                  {Verb: commands.Approve, Number: 12},
		"/sweep cancel sweep 3.":              {Verb: commands.Cancel, Number: 3},
		"/sweep retry --gpu GB200, GB300":     {Verb: commands.Retry, GPUs: []string{"GB200", "GB300"}},
		"/sweep --canary --retries=2":         {Verb: commands.Run, Canary: true, Retries: 2},
		"/sweep plan baseline a":              {Verb: commands.Plan, Baseline: true, Select: selection{Keys: []string{"a"}}},
		"/sweep changelog --force":            {Verb: commands.Changelog, Force: true},
		"/sweep WAIVE it’s a typo — no more.": {Verb: commands.Waive, Reason: "it’s a typo — no more."},
	} {
		if want.Backend == "" {
			want.Backend = commands.DefaultBackend
		}
		got, err := commands.Parse(comment)
		if err != nil || got == nil {
			t.Errorf("%q: got %v, %v", comment, got, err)
		} else if diff := cmp.Diff(want, *got, cmpopts.IgnoreFields(command{}, "Line")); diff != "" {
			t.Errorf("%q (-want +got):\n%s", comment, diff)
		}
	}
}

func TestParseIgnoresWhatIsNotSaidToTheBot(t *testing.T) {
	for _, comment := range []string{
		"", "/sweeper", "/sweep-all", "/sweep/x", "try /sweep later", "# /sweep", "- /sweep", "~~/sweep~~", "<strike>\n\n/sweep",
		"> /sweep", "> they wrote\n/sweep", "`/sweep`", "`a\n/sweep\nb`", "```\n/sweep\n```", "~~~sh\n/sweep", "    /sweep", "\t/sweep",
		"<!-- /sweep -->", "<!--\n\n/sweep\n\n-->", "text <!--\n/sweep\n-->", "<div><!--\n\n/sweep\n\n--></div>",
		"<pre>\n\n/sweep\n</pre>", "<blockquote>\n\n/sweep\n\n</blockquote>", "see <code>\n/sweep\n</code>",
		"[link](https://example.com \"\n/sweep\n\")", "![\n/sweep\n](x.png)",
	} {
		if got, err := commands.Parse(comment); got != nil || err != nil {
			t.Errorf("%q: got %+v, %v", comment, got, err)
		}
	}
}

func TestParseExplainsMistakes(t *testing.T) {
	for comment, want := range map[string][2]string{
		"/sweep a --precison=fp8": {`unknown flag "--precison"`, "/sweep a --precision=fp8"},
		"/sweep -smoke":           {`unknown flag "-smoke"`, "/sweep --smoke"},
		"/sweep disagg\nRUN_GB200 = true\nFAILED_RERUN = 2":       {"on lines of their own", "/sweep disagg RUN_GB200 = true FAILED_RERUN = 2"},
		"/sweep disagg\nrun_gb300=true":                           {"on lines of their own", "/sweep disagg run_gb300=true"},
		"/sweep plan disagg\n```yaml\nRUN_GB200: true # One\n```": {"on lines of their own", "/sweep plan disagg RUN_GB200: true"},
		"/sweep full-sweep\n--precision fp8":                      {"on a line of their own", "/sweep full-sweep --precision fp8"},
		"/sweep full-sweep \\":                                    {"nothing follows", "/sweep full-sweep"},
		"/sweep runner-model-sweep":                               {"needs --runner-type LABEL"},
		"/sweep accept":                                           {"needs a reason"},
		"/sweep --repeat 11":                                      {"from 1 to 10"},
		"/sweep official --repeat 2":                              {`unknown flag "--repeat"`},
		"/sweep bisect":                                           {"exactly one config key"},
		"/sweep bisect a-*":                                       {"exactly one config key"},
		"/sweep bisect a --good":                                  {"one commit, tag or branch"},
		"/sweep bisect a --good b --good c":                       {"given twice"},
		"/sweep bisect --good abc a-fp8-vllm":                     {"keys go before the flags", "/sweep bisect a-fp8-vllm --good abc"},
		"/sweep waive":                                            {"needs a reason"},
		"/sweep full-sweep\n- `-model-prefix a`":                  {"on a line of their own", "/sweep full-sweep --model-prefix a"},
		"/sweep --smoek --froce":                                  {`did you mean "--smoke"`, "/sweep --smoke --force"},
		"/sweep --retry 2":                                        {`did you mean "--retries"`, "/sweep --retries 2"},
		"/sweep --shuffle 3":                                      {`unknown flag "--shuffle"`},
		"/sweep --retires 9":                                      {`unknown flag "--retires"`},
		"/sweep --smoek=yes":                                      {`unknown flag "--smoek"`},
		"/sweep status\n--smoke":                                  {"on a line of their own"},
		"/sweep full-sweep --conc 4 a-fp8-vllm":                   {"keys go before the flags"},
		"/sweep: approve":                                         {"nothing but a space"},
		"/sweep\na-fp8-vllm —smoke":                               {"on a line of their own", "/sweep a-fp8-vllm --smoke"},
		"/sweep: a":                                               {"nothing but a space", "/sweep a"},
		"/sweep plan --conc 4 a-fp8-vllm":                         {"keys go before the flags", "/sweep plan a-fp8-vllm --conc 4"},
		"/sweep full-sweep --step-size 1 --test-mode":             {"2 or more"},
		"/sweep --conc 0":                                         {"from 1 up"},
		"/sweep" + strings.Repeat(" *", 500):                      {"can have 500 words"},
		"/sweep full-sweep dsr1":                                  {`"dsr1" belongs to no flag`},
		"/sweep --runner h200":                                    {"could mean"},
		"/sweep --conc":                                           {"needs a value"},
		"/sweep --conc four":                                      {"whole numbers"},
		"/sweep --max-tp 4 8":                                     {"takes one value"},
		"/sweep --smoke=false":                                    {"takes no value"},
		"/sweep --runner-node=":                                   {"give it a value"},
		`/sweep --runner-node-filter ""`:                          {"empty"},
		"/sweep 'a":                                               {"not closed"},
		"/sweep --precision fp8 --precision fp4":                  {"given twice"},
		"/sweep --evals --no-evals":                               {"contradict"},
		"/sweep a\n/sweep b":                                      {"more than one command"},
		"/sweep plan changelog":                                   {"plan goes with a sweep"},
		"/sweep approve":                                          {"needs the number"},
		"/sweep approve all":                                      {"takes the number of a sweep"},
		"/sweep cancel 1 2":                                       {"takes one number"},
		"/sweep cancel 0":                                         {"takes the number of a sweep"},
		"/sweep retry --gpu":                                      {"needs a name"},
		"/sweep status 1":                                         {"belongs to no flag"},
		"/sweep --retries 4":                                      {"from 0 to 3"},
		"/sweep --retries":                                        {"from 0 to 3"},
	} {
		got, err := commands.Parse(comment)
		mistake, ok := errors.AsType[*commands.Mistake](err)
		if got != nil || !ok || !strings.Contains(mistake.Error(), want[0]) || mistake.Corrected != want[1] {
			t.Errorf("%q: got %v, %+v; want %q", comment, got, mistake, want)
		}
	}
}

func TestSplitRef(t *testing.T) {
	for ref, want := range map[string]int{"main": 0, "main^": 1, "main~": 1, "main^^": 2, "main~3": 3, "main~3^": 4, "main~0": 0} {
		if name, back := commands.SplitRef(ref); name != "main" || back != want {
			t.Errorf("%s: got %s and %d, want %d", ref, name, back, want)
		}
	}
}
