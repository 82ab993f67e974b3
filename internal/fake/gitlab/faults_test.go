package gitlab_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"sweepbot/internal/fake/gitlab"
)

func TestFaultIsUnfiredUntilARequestMeetsIt(t *testing.T) {
	for want, inject := range map[string]func(*gitlab.GitLab){
		"404 Not Found":             func(g *gitlab.GitLab) { g.Fail(gitlab.ListPipelines, 1, http.StatusNotFound) },
		"200 OK":                    func(g *gitlab.GitLab) { g.Outage(gitlab.ListPipelines, gitlab.HTML) },
		"429 Too Many Requests, 90": func(g *gitlab.GitLab) { g.Throttle(90 * time.Second) },
	} {
		t.Run(want, func(t *testing.T) {
			lab := gitlab.Start(t.Context(), gitlab.Options{})
			defer lab.Close()
			inject(lab)
			if err := lab.Unfired(); err == nil || !strings.Contains(err.Error(), string(gitlab.ListPipelines)) {
				t.Errorf("before the request: %v", err)
			}
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, lab.URL()+"/api/v4/projects/1/pipelines", nil)
			if err != nil {
				t.Fatal(err)
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if got := strings.TrimSuffix(response.Status+", "+response.Header.Get("Retry-After"), ", "); got != want {
				t.Errorf("got %s", got)
			}
			if err := lab.Unfired(); err != nil {
				t.Errorf("after the request: %v", err)
			}
		})
	}
}
