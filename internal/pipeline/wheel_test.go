package pipeline

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"sweepbot/internal/fake/cluster"
)

func TestFindingTheWheel(t *testing.T) {
	files := fstest.MapFS{"main/11/log.txt": {}, "main/latest/aarch64/llm-0.whl": {}, "page.whl": {Data: []byte("<html>Log in</html>")}}
	for _, name := range []string{
		"main/9/aarch64/llm-9.whl", "main/10/aarch64/llm-10+cu.whl", "release-1.9/3/aarch64/llm-1.9.whl", "release-1.10/2/aarch64/llm-1.10.whl",
		"release-1.0/1/aarch64/llm-a.whl", "release-1.0/1/aarch64/llm-b.whl", "release-0.9/1/x86_64/llm-linux_x86_64.whl",
	} {
		files[name] = &fstest.MapFile{Data: []byte("PK " + name)}
	}
	mux := http.NewServeMux()
	mux.Handle("/artifactory/", cluster.Artifactory(files))
	mux.Handle("/plain/", http.StripPrefix("/plain/", http.FileServerFS(files)))
	mux.HandleFunc("/artifactory/api/storage/llm/release-7/", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })
	server := httptest.NewServer(mux)
	defer server.Close()
	pattern := WheelPath(server.URL + "/artifactory/llm/{channel}/{build}/{arch}/llm-*.whl")
	for _, c := range []struct{ branch, url, want, refusal string }{
		{branch: "feature/x", want: "main/10/aarch64/llm-10+cu.whl"},
		{branch: "release/1.9", want: "release-1.9/3/aarch64/llm-1.9.whl"},
		{branch: "release", want: "release-1.10/2/aarch64/llm-1.10.whl"},
		{branch: "release/2.0", refusal: "404"},
		{branch: "release/1.0", refusal: "make the pattern narrower"},
		{branch: "release/0.9", refusal: "none of the latest 1 builds"},
		{branch: "release/7", refusal: "is not Artifactory's"},
		{url: "/plain/main/9/aarch64/llm-9.whl", want: "main/9/aarch64/llm-9.whl"},
		{url: "/plain/page.whl", refusal: "gives no wheel"},
		{url: "/plain/release-0.9/1/x86_64/llm-linux_x86_64.whl", refusal: "is for x86_64"},
	} {
		v := Variables{branchVariable: c.branch}
		if c.url != "" {
			v[wheelVariable] = server.URL + c.url
		}
		wheel, err := findWheel(t.Context(), pattern, v, ARM)
		expectError(t, c.branch+c.url, err, c.refusal)
		if err == nil && (!strings.HasSuffix(wheel.URL, c.want) || wheel.SHA256 != fmt.Sprintf("%x", sha256.Sum256(files[c.want].Data))) {
			t.Errorf("%s%s: got %+v, want %s", c.branch, c.url, wheel, c.want)
		}
	}
}

func TestAnImageWithADigestIsNamedForEnroot(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for name, want := range map[string]string{
		"registry.example.com/team/llm":          "docker://registry.example.com#team/llm:",
		"registry.example.com:5000#team/llm:1.2": "docker://registry.example.com:5000#team/llm:",
		"docker://registry.example.com#team/llm": "docker://registry.example.com#team/llm:",
		"ubuntu":                                 "docker://library/ubuntu:",
	} {
		image, err := pinImage(t.Context(), name+"@"+digest, ARM)
		expectError(t, name, err, "")
		expect(t, name, image.URI, want+digest)
	}
}
