// Package junit reads, merges and writes the JUnit reports of a test harness.
package junit

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// Case is one test in a report. Its captured output is not kept.
type Case struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Time    string  `xml:"time,attr,omitempty"`
	Failure *Detail `xml:"failure"`
	Error   *Detail `xml:"error"`
	Skipped *Detail `xml:"skipped"`
}

// Detail says why a test did not pass.
type Detail struct {
	Type    string `xml:"type,attr,omitempty"`
	Message string `xml:"message,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// maxDetail keeps a report of thousands of failures within what GitLab reads.
const maxDetail = 4000

// CaseOf is the case that pytest writes for a node id, such as tests/a.py::Class::test[x].
func CaseOf(node string) Case {
	// The parameters may hold anything, :: included.
	address, parameters, hasParameters := strings.Cut(node, "[")
	parts := strings.Split(address, "::")
	name := parts[len(parts)-1]
	if hasParameters {
		name += "[" + parameters
	}
	parts[0] = strings.ReplaceAll(strings.TrimSuffix(parts[0], ".py"), "/", ".")
	return Case{Class: strings.Join(parts[:len(parts)-1], "."), Name: name}
}

// NodeAmong returns the node id that names the case, or "". A function's id names its parametrised cases, and a class's its tests.
// pytest may put the folders below its root before the class, so of several ids that fit, the longest wins.
func (c Case) NodeAmong(nodes []string) (best string) {
	function, _, _ := strings.Cut(c.Name, "[")
	for _, node := range nodes {
		want := CaseOf(node)
		isTest := (want.Name == c.Name || want.Name == function) && strings.HasSuffix("."+c.Class, "."+want.Class)
		isClass := strings.HasSuffix("."+c.Class, "."+want.Class+"."+want.Name)
		if (isTest || isClass) && len(node) > len(best) {
			best = node
		}
	}
	return best
}

// Failed reports whether the test failed, or had an error.
func (c Case) Failed() bool { return c.Failure != nil || c.Error != nil }

// Passed reports whether the test ran and passed.
func (c Case) Passed() bool { return !c.Failed() && c.Skipped == nil }

// Reason is the first line of why the test did not pass.
func (c Case) Reason() string {
	detail := cmp.Or(c.Failure, c.Error, c.Skipped, &Detail{})
	line, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(detail.Message, detail.Text)), "\n")
	return words.Clip(line, 300)
}

// Parse reads the cases of a report. One that is broken anywhere gives none, since a failure may be in the part that is lost.
func Parse(content []byte) ([]Case, error) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.Map(DropForbidden, content)))
	var cases []Case
	rooted := false
	for {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && rooted:
			return cases, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it is missing, empty or not XML")
		case err != nil:
			return nil, err
		}
		element, isStart := token.(xml.StartElement)
		rooted = rooted || isStart
		if !isStart || element.Name.Local != "testcase" {
			continue
		}
		var c Case
		if err := decoder.DecodeElement(&c, &element); err != nil {
			return nil, err
		}
		// pytest leaves an empty element for a test that was interrupted.
		if c.Name != "" || c.Failed() {
			cases = append(cases, c.clipped())
		}
	}
}

func (c Case) clipped() Case {
	for _, detail := range []*Detail{c.Failure, c.Error, c.Skipped} {
		if detail != nil {
			detail.Message = words.Clip(detail.Message, maxDetail)
			detail.Text = words.Clip(detail.Text, maxDetail)
		}
	}
	return c
}

// DropForbidden is for bytes.Map. It drops what XML forbids, such as the colour codes of a captured log.
func DropForbidden(r rune) rune {
	isControl := r < ' ' && r != '\t' && r != '\n' && r != '\r'
	if isControl || r == 0xfffe || r == 0xffff {
		return -1
	}
	return r
}

// Encode writes a report of one suite.
func Encode(suite string, cases []Case) string {
	failed := slices.DeleteFunc(slices.Clone(cases), func(c Case) bool { return !c.Failed() })
	report := struct {
		XMLName  xml.Name `xml:"testsuite"`
		Name     string   `xml:"name,attr"`
		Tests    int      `xml:"tests,attr"`
		Failures int      `xml:"failures,attr"`
		Cases    []Case   `xml:"testcase"`
	}{Name: suite, Tests: len(cases), Failures: len(failed), Cases: cases}
	text, _ := xml.MarshalIndent(report, "  ", "  ") // Text and numbers always encode.
	return xml.Header + "<testsuites>\n" + string(text) + "\n</testsuites>\n"
}
