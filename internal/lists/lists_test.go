package lists_test

import (
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/lists"
)

func isEven(n int) bool { return n%2 == 0 }

// Callers tell "none" by nil, and JSON shows it, so nil and empty count as different here.
func TestSelections(t *testing.T) {
	for name, c := range map[string]struct{ got, want []int }{
		"filter":                {lists.Filter([]int{4, 1, 2}, isEven), []int{4, 2}},
		"filter keeps none":     {lists.Filter([]int{1, 3}, isEven), nil},
		"prefer":                {lists.Prefer([]int{4, 1, 2}, isEven), []int{4, 2}},
		"prefer finds none":     {lists.Prefer([]int{1, 3}, isEven), []int{1, 3}},
		"distinct":              {lists.Distinct([]int{3, 1, 3, 2, 1}), []int{3, 1, 2}},
		"distinct of no values": {lists.Distinct([]int{}), nil},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestMapIsNeverNil(t *testing.T) {
	for _, c := range []struct {
		items []int
		want  []string
	}{{[]int{2, 1}, []string{"2", "1"}}, {nil, []string{}}} {
		if diff := cmp.Diff(c.want, lists.Map(c.items, strconv.Itoa)); diff != "" {
			t.Errorf("%v (-want +got):\n%s", c.items, diff)
		}
	}
}
