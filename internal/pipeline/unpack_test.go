package pipeline

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyPlainResultFilesAreUnpacked(t *testing.T) {
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for _, file := range []struct{ name, link, content string }{
		{name: "./tmp_1/results.xml", content: "<merged/>"},
		{name: "./tmp_1/" + resultsCSV, content: "a,b"},
		{name: "./tmp_1/slurm_logs/a/bench.log", content: strings.Repeat("x", maxLogFile) + "the end"},
		{name: "./earlier/tmp_0/results.xml", content: "<old/>"},
		{name: "./tmp_1/key.txt", link: "/etc/passwd"},
		{name: "./tmp_1/../../../escaped.txt", content: "out"},
	} {
		header := &tar.Header{Name: file.name, Size: int64(len(file.content))}
		if file.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, file.link
		}
		expectError(t, file.name, files.WriteHeader(header), "")
		_, err := io.WriteString(files, file.content)
		expectError(t, file.name, err, "")
	}
	expectError(t, "closing", files.Close(), "")

	root := t.TempDir()
	chain := &Chain{Profile: Profile{GPU: "GB200"}, Folder: filepath.Join(root, "chain"), Log: io.Discard, state: State{Output: "tmp_1"}}
	expectError(t, "a download that is cut short", chain.unpack(bytes.NewReader(archive.Bytes()[:4000])), "unexpected EOF")
	expectError(t, "unpacking", chain.unpack(&archive), "")
	var written []string
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			written = append(written, strings.TrimPrefix(name, "chain/"))
		}
		return nil
	})
	expect(t, "files", written, []string{"junit_GB200.xml", "output/tmp_1/" + resultsCSV, "output/tmp_1/results.xml", csvTarball("GB200"), logsTarball("GB200")})

	packed, err := os.ReadFile(filepath.Join(chain.Folder, logsTarball("GB200")))
	expectError(t, "the logs", err, "")
	plain, err := gzip.NewReader(bytes.NewReader(packed))
	expectError(t, "the logs", err, "")
	logs := tar.NewReader(plain)
	_, err = logs.Next()
	expectError(t, "the first log", err, "")
	log, _ := io.ReadAll(logs)
	expect(t, "a long log keeps its end", len(log) == maxLogFile && bytes.HasSuffix(log, []byte("the end")), true)
}

func TestChainsShareALogByWholePrintableLines(t *testing.T) {
	var out bytes.Buffer
	log := NewLog(&out)
	a, b := log.Prefixed("a | "), log.Prefixed("b | ")
	_, _ = io.WriteString(a, "\x1b[32mfirst ")
	_, _ = io.WriteString(b, "second\x1b]0;title\a\r\n")
	_, _ = io.WriteString(a, "half\x1b[0m\n")
	expect(t, "the log", out.String(), "b | second ]0;title\na | first half\n")
}
