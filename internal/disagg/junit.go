package disagg

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sweepbot/internal/junit"
)

const maxXMLDepth = 32

var (
	errTooManyTests = fmt.Errorf("it has more than %d tests, the most that sweepbot reads", maxResults)
	errTooDeep      = fmt.Errorf("it nests more than %d elements deep", maxXMLDepth)
)

// readJUnit reads a report's tests. With an error it returns those that were complete before it.
func readJUnit(content []byte) ([]Result, error) {
	decoder := xml.NewDecoder(bytes.NewReader(bytes.Map(junit.DropForbidden, content)))
	var tests []Result
	var depth, cases int
	rooted := false
	for {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF) && rooted:
			return tests, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("it is empty or not XML")
		case err != nil:
			return tests, err
		}
		switch element := token.(type) {
		case xml.EndElement:
			depth--
		case xml.StartElement:
			rooted = true
			if element.Name.Local != "testcase" {
				depth++
				break
			}
			cases++
			if cases > maxResults {
				return tests, errTooManyTests
			}
			tests, err = appendCase(tests, decoder, element)
			if err != nil {
				return tests, err
			}
		}
		if depth > maxXMLDepth {
			return tests, errTooDeep
		}
	}
}

// appendCase reads one testcase. pytest writes a second for a test whose
// teardown fails, so a failure replaces an earlier result of the same name.
func appendCase(tests []Result, decoder *xml.Decoder, start xml.StartElement) ([]Result, error) {
	test, err := readCase(decoder, start)
	switch i := slices.IndexFunc(tests, func(r Result) bool { return r.ID == test.ID }); {
	case err != nil:
		return tests, err
	case i < 0:
		return append(tests, test), nil
	case test.Outcome == Fail && tests[i].Outcome != Fail:
		tests[i] = test
	}
	return tests, nil
}

func readCase(decoder *xml.Decoder, start xml.StartElement) (Result, error) {
	name := cmp.Or(attribute(start, "name", maxValueLength), "(unnamed)")
	test := Result{ID: clip(IDOfNode(name), maxNameLength), Outcome: Pass}
	depth := 1
	inFailure := false
	for depth > 0 {
		token, err := decoder.Token()
		if err != nil {
			return test, err
		}
		switch element := token.(type) {
		case xml.StartElement:
			depth++
			if depth > maxXMLDepth {
				return test, errTooDeep
			}
			outcome, isOutcome := childOutcomes[element.Name.Local]
			inFailure = isOutcome && test.Outcome != Fail
			if inFailure {
				test.Outcome = outcome
				test.Message = attribute(element, "message", maxMessageLength)
			}
		case xml.CharData:
			if inFailure && test.Message == "" {
				test.Message = clip(string(bytes.TrimSpace(element)), maxMessageLength)
			}
		case xml.EndElement:
			depth--
			inFailure = false
		}
	}
	return test, nil
}

var childOutcomes = map[string]Outcome{"failure": Fail, "error": Fail, "skipped": Skip}

func attribute(element xml.StartElement, name string, limit int) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return clip(strings.TrimSpace(attr.Value), limit)
		}
	}
	return ""
}
