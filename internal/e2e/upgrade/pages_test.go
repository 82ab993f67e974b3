package upgrade

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"testing"

	"sweepbot/internal/fake"
)

var (
	pageLink    = regexp.MustCompile(regexp.QuoteMeta(publicURL) + `/pages/[^)]+`)
	historyLink = regexp.MustCompile(`href="([./]*key/[^"]+)"`)
	number      = regexp.MustCompile(`\d+(?:\.\d+)?`)
	// numberCell is a table cell that holds just a number, such as a throughput.
	numberCell = regexp.MustCompile(`<td[^>]*>([\d.,]+)</td>`)
)

// readPages opens the page of every sweep, and the key histories that those link to. It returns them by link.
func (u upgrade) readPages(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	for _, sweep := range u.sweeps() {
		link := pageLink.FindString(sweep.Body)
		pages[link] = u.page(t, link)
		base := must(url.Parse(link))(t)
		for _, match := range historyLink.FindAllStringSubmatch(pages[link], -1) {
			history := must(base.Parse(html.UnescapeString(match[1])))(t).String()
			pages[history] = u.page(t, history)
		}
	}
	return pages
}

func (u upgrade) testPages(t *testing.T) {
	for link, old := range u.oldPages {
		shown := figures(u.page(t, link))
		for _, figure := range figures(old) {
			if !slices.Contains(shown, figure) {
				t.Errorf("%s no longer shows %s, only %v", link, figure, shown)
			}
		}
	}
	for _, sweep := range []fake.Comment{u.promoted, u.regressed, u.failed, u.adopted, u.retriedPipeline} {
		link := pageLink.FindString(sweep.Body)
		if len(figures(u.oldPages[link])) == 0 {
			t.Errorf("found no figures to compare on %s", link)
		}
	}
	contains(t, u.page(t, pageLink.FindString(u.regressed.Body)), "regressed", "<svg")
	contains(t, u.page(t, u.oldHistoryLink(t, wren)), u.baseCommit[:7])
	contains(t, u.page(t, u.oldHistoryLink(t, heron)), u.mergeCommit[:7])
}

func figures(page string) []string {
	var found []string
	for _, match := range numberCell.FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

// oldHistoryLink is the link that the released binary gave to a key's history.
func (u upgrade) oldHistoryLink(t *testing.T, key string) string {
	t.Helper()
	for link := range u.oldPages {
		if must(url.Parse(link))(t).Query().Get("name") == key {
			return link
		}
	}
	t.Fatalf("no page links to the history of %s", key)
	return ""
}
