package pipeline

import (
	"strings"
	"testing"

	"sweepbot/internal/disagg"
	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
)

func TestFilter(t *testing.T) {
	const node = "test_disagg.py::TestDisaggBenchmark::test_benchmark[wideep_perf_kimi-k2_1k1k]"
	for expression, want := range map[string]bool{
		"": true, "KIMI-k2 and 1k1k": true, "kimi and 8k1k": false, "llama or kimi": true, "not kimi": false, "not not kimi": true,
		"kimi or llama and 8k1k": true, "(kimi or llama) and 8k1k": false, "not llama and kimi": true, "not (llama or kimi)": false, "DisaggBench": true,
	} {
		expect(t, expression, matchesFilter(expression, node), want)
	}
}

func TestSelection(t *testing.T) {
	tree := repo.FromFiles("c0de", map[string]string{
		"t/test_configs/wideep/perf/kimi.yaml":  "metadata: {supported_gpus: [GB200, GB300]}",
		"t/test_configs/wideep/perf/llama.yaml": "metadata: {supported_gpus: [GB200]}",
		"t/test_configs/wideep/perf/large.yaml": "metadata: {supported_gpus: [GB300]}",
	})
	defaults := Variables{listVariable: "default.txt", filterVariable: "kimi"}
	all := "\ufeff# All\r\n" + disagg.NodeOf("wideep_perf_kimi") + "  # The usual\r\nwideep_perf_llama\r\n\r\nwideep_perf_large\r\nwideep_perf_kimi"
	for name, c := range map[string]struct{ file, list, filter, want, refusal string }{
		"the defaults":                     {"default.txt", all, "kimi", "wideep_perf_kimi: 1 test; left out 2 by TEST_MODEL", ""},
		"no filter":                        {"default.txt", all, "", "wideep_perf_kimi wideep_perf_llama: 2 tests; left out 1 for other GPUs", ""},
		"a test with no config of its own": {"other.txt", "a/b.py::c", "", "a/b.py::c: 1 test", ""},
		"the default filter, meant":        {"other.txt", all, "(kimi)", "wideep_perf_kimi: 1 test; left out 2 by TEST_MODEL", ""},
		"the default filter, forgotten":    {"other.txt", all, "kimi", "", "leaves out 2 of the tests that you listed"},
		"a filter that matches none":       {"default.txt", all, "gpt4", "", "none of the list's 3 tests matches"},
		"only other GPUs' tests":           {"default.txt", all, "large", "", "none of the tests supports GB200"},
		"a misspelt test":                  {"other.txt", "wideep_perf_kimy", "", "", "wideep_perf_kimi"},
		"a class, and a test of it":        {"other.txt", "a.py::A::b[1]\na.py::A\na.py::AB", "", "a.py::A a.py::AB: 2 tests", ""},
		"two tests of one name":            {"other.txt", "a.py::t\nb.py::t", "", "", "two tests are named t"},
		"an empty list":                    {"other.txt", "# None\n", "", "", "names no test"},
		"a line that a shell would run":    {"other.txt", "a.py::b[`id`]", "", "", "is not one test"},
	} {
		got, err := selectTests(tree, "t", "GB200", c.list, Variables{listVariable: c.file, filterVariable: c.filter}, defaults)
		expectError(t, name, err, c.refusal)
		if err == nil {
			expect(t, name, strings.Join(lists.Map(got.Nodes, disagg.IDOfNode), " ")+": "+got.String(), c.want)
		}
	}
}

func TestProperty(t *testing.T) {
	const text = "\ufeff# IMAGE=old\r\nOTHER_IMAGE=other\r\nIMAGE = \"registry#llm:1\" # pinned\r\n"
	expect(t, "a key", property(text, "IMAGE"), "registry#llm:1")
	expect(t, "a missing one", property(text, "LLM"), "")
}
