package contract_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"sweepbot/internal/fake/contract"
	"sweepbot/internal/testkit"
)

type recorder struct {
	testing.TB
	complaint string
}

func (r *recorder) Errorf(format string, args ...any) { r.complaint += fmt.Sprintf(format, args...) }

func TestWrap(t *testing.T) {
	testkit.Shared(t, "github", "openapi.json")
	const ref = `{"ref": "refs/heads/a/b", "node_id": "x", "url": "u:", "object": {"type": "commit", "url": "u:", "sha": "0123456789012345678901234567890123456789"}}`
	for _, c := range []struct {
		name, method, path, body string
		status                   int
		reply, complaint         string
	}{
		{"a good exchange", "GET", "/git/ref/heads/a/b", "", 200, ref, ""},
		{"an unlisted error", "GET", "/git/ref/heads/a", "", 502, `{}`, ""},
		{"an unknown route", "GET", "/git/nothing", "", 404, `{}`, "find its operation"},
		{"a request without its field", "POST", "/issues/1/comments", `{}`, 422, `{}`, `"body" is missing`},
		{"a reply without its field", "GET", "/git/ref/heads/a", "", 200, `{"ref": "a"}`, `"node_id" is missing`},
		{"an unlisted success", "GET", "/git/ref/heads/a", "", 201, ref, "the reply 201"},
	} {
		t.Run(c.name, func(t *testing.T) {
			log := &recorder{TB: t}
			handler := contract.Wrap(log)(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.reply)
			}))
			request := httptest.NewRequestWithContext(t.Context(), c.method, "/repos/o/r"+c.path, strings.NewReader(c.body))
			request.Header.Set("Content-Type", "application/json")
			reply := httptest.NewRecorder()
			handler.ServeHTTP(reply, request)
			if (log.complaint == "") != (c.complaint == "") || !strings.Contains(log.complaint, c.complaint) {
				t.Errorf("complaint %q, want %q", log.complaint, c.complaint)
			}
			if reply.Code != c.status || reply.Body.String() != c.reply {
				t.Errorf("the reply became %d %s", reply.Code, reply.Body)
			}
		})
	}
}
