package disagg

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// GitLab expands $ in a value, and the pipeline then writes it unquoted into
// files and command lines that a shell runs. So each value has a pattern of what
// it may hold, and none is escaped.

const maxValueLength = 500

// matching reads one word that fits a pattern, and has no "..".
func matching(pattern, want string) func([]string) (string, error) {
	whole := regexp.MustCompile(`^(?:` + pattern + `)$`)
	return func(values []string) (string, error) {
		if len(values) != 1 || len(values[0]) > maxValueLength || !whole.MatchString(values[0]) || strings.Contains(values[0], "..") {
			return "", fmt.Errorf("it must be %s, in one word that holds nothing a shell would act on", want)
		}
		return values[0], nil
	}
}

var (
	readBranch     = matching(`\w[\w./+-]*`, "a branch's name or a full SHA")
	readRepository = matching(`\w[\w-]*/[\w.-]+`, "OWNER/NAME")
	readListPath   = matching(`/?\w[\w./+-]*\.txt`, "the path of one list, such as testlist/wideep.txt")
	readBool       = oneOf("true", "false")
)

func oneOf(choices ...string) func([]string) (string, error) {
	return func(values []string) (string, error) {
		if value := strings.ToLower(strings.Join(values, " ")); slices.Contains(choices, value) {
			return value, nil
		}
		return "", fmt.Errorf("it must be %s", strings.Join(choices, " or "))
	}
}

var (
	filterToken = regexp.MustCompile(`[()]|[^() ]+`)
	filterWord  = regexp.MustCompile(`^\w[\w.+-]*$`)
)

// readFilter checks an expression of pytest's -k, which pytest would only refuse after the build.
func readFilter(values []string) (string, error) {
	expression := strings.Join(values, " ")
	errSyntax := errors.New(`it must be names joined by and, or, not and parentheses, such as "kimi-k2 and 1k1k"`)
	if len(expression) > maxValueLength {
		return "", fmt.Errorf("it may have %d characters; name many tests with --test-list", maxValueLength)
	}
	depth, wantsName := 0, true
	for _, token := range filterToken.FindAllString(expression, -1) {
		joins := token == "and" || token == "or"
		switch {
		case wantsName && token == "not":
		case wantsName && token == "(":
			depth++
		case !wantsName && token == ")" && depth > 0:
			depth--
		case !wantsName && joins, wantsName && !joins && filterWord.MatchString(token):
			wantsName = joins
		default:
			return "", errSyntax
		}
	}
	if wantsName || depth > 0 {
		return "", errSyntax
	}
	return expression, nil
}

func isListPath(list string) bool { return strings.HasSuffix(list, ".txt") }

// readTestList reads the path of a list, or tests by their ids or pytest's node ids.
func readTestList(values []string) (string, error) {
	if slices.ContainsFunc(values, isListPath) {
		return readListPath(values)
	}
	ids := make([]string, len(values))
	for i, value := range values {
		ids[i] = IDOfNode(value)
		if !validID(ids[i]) {
			return "", fmt.Errorf("%q is neither a .txt file nor a test id, which is TYPE_CATEGORY_NAME with the category perf, accuracy or stress", words.Clip(value, 120))
		}
	}
	return nodeList(ids), nil
}
