package junit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestACaseIsThatOfItsNode(t *testing.T) {
	c := Case{Class: "tests.perf.test_a.TestB", Name: "test_c[x::y.py]"}
	for node, want := range map[string]bool{
		"tests/perf/test_a.py::TestB::test_c[x::y.py]": true, "test_a.py::TestB::test_c[x::y.py]": true,
		"a.py::TestB::test_c[x::y.py]": false, "test_a.py::test_c[x::y.py]": false, "test_a.py::TestB::test_c[x]": false,
		"test_a.py::TestB::test_c": true, "test_a.py::TestB": true,
	} {
		if (c.NodeAmong([]string{node}) == node) != want {
			t.Errorf("%s: got %t", node, !want)
		}
	}
}

func TestAReportSurvivesBeingWrittenAgain(t *testing.T) {
	const report = "\ufeff<testsuites><testsuite><testcase classname='a' name='ok' time='1.5'><system-out>\x1b[32mnoise</system-out></testcase>" +
		"<testcase classname='a' name='x&lt;y'><error message='teardown&#10;more'>trace &amp; \x00back</error></testcase><testcase time='0'/></testsuite></testsuites>"
	want := []Case{{Class: "a", Name: "ok", Time: "1.5"}, {Class: "a", Name: "x<y", Error: &Detail{Message: "teardown\nmore", Text: "trace & back"}}}
	for _, text := range []string{report, Encode("suite", want)} {
		got, err := Parse([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v: %s", err, diff)
		}
	}
	for _, broken := range []string{"", "Killed", report[:len(report)-5]} {
		if got, err := Parse([]byte(broken)); err == nil || got != nil {
			t.Errorf("%q gives %v, %v", broken, got, err)
		}
	}
}
