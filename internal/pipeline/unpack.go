package pipeline

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// These keep an archive within the 128 MiB that /sweep disagg reads, whatever the tests have written.
const (
	maxResultFile  = 32 << 20
	maxResultFiles = 40 << 20
	// maxLogFile is how much of a log's end is kept.
	maxLogFile     = 8 << 20
	maxLogsTarball = 64 << 20
)

var resultExtensions = []string{".csv", ".xml", ".txt", ".html", ".json"}

// tarball is a .tar.gz file in memory.
type tarball struct {
	content bytes.Buffer
	zipper  *gzip.Writer
	files   *tar.Writer
}

func newTarball() *tarball {
	t := &tarball{}
	t.zipper = gzip.NewWriter(&t.content)
	t.files = tar.NewWriter(t.zipper)
	return t
}

// add copies size bytes as a plain file.
func (t *tarball) add(name string, original *tar.Header, size int64, content io.Reader) error {
	if err := t.files.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o644, ModTime: original.ModTime}); err != nil {
		return err
	}
	_, err := io.CopyN(t.files, content, size)
	return err
}

func (t *tarball) bytes() ([]byte, error) {
	err := errors.Join(t.files.Close(), t.zipper.Close())
	return t.content.Bytes(), err
}

// unpacker sorts the cluster's output into result files, which are unpacked, and logs, which go into a tarball.
type unpacker struct {
	*Chain
	csvs, logs *tarball
	// unpacked counts the bytes of result files, and omitted the logs for which there was no room.
	unpacked, omitted int64
}

// unpack takes plain files only. The tested commit made them, so a link or a name could lead anywhere.
func (c *Chain) unpack(archive io.Reader) error {
	u := unpacker{Chain: c, csvs: newTarball(), logs: newTarball()}
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return u.finish()
		}
		if err != nil {
			return err
		}
		name := path.Clean(header.Name)
		switch {
		case header.Typeflag != tar.TypeReg || !fs.ValidPath(name):
		case u.isResult(name, header.Size):
			err = u.addResult(name, header, files)
		default:
			err = u.addLog(name, header, files)
		}
		if err != nil {
			return err
		}
	}
}

// isResult reports whether a file is a small table or report, directly in the test stage's folder.
// Those that /sweep disagg reads never lose their place to others.
func (u *unpacker) isResult(name string, size int64) bool {
	folder, file := path.Split(name)
	if u.state.Output == "" || folder != u.state.Output+"/" || size > maxResultFile {
		return false
	}
	if file == resultsCSV || strings.HasPrefix(file, "results") && path.Ext(file) == ".xml" {
		return true
	}
	return slices.Contains(resultExtensions, path.Ext(file)) && u.unpacked+size <= maxResultFiles
}

func (u *unpacker) addResult(name string, header *tar.Header, file io.Reader) error {
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	u.unpacked += header.Size
	if err := u.writeFile(path.Join(outputFolder, name), content); err != nil {
		return err
	}
	if path.Base(name) == mergedReport {
		return u.writeFile(junitPath(u.GPU), content)
	}
	if path.Ext(name) == ".csv" {
		return u.csvs.add(name, header, header.Size, bytes.NewReader(content))
	}
	return nil
}

func (u *unpacker) addLog(name string, header *tar.Header, file io.Reader) error {
	if u.logs.content.Len() > maxLogsTarball {
		u.omitted++
		return nil
	}
	size := min(header.Size, maxLogFile)
	if size < header.Size {
		u.printf("Only the last %d MiB of %s are collected.", maxLogFile>>20, name)
	}
	if _, err := io.CopyN(io.Discard, file, header.Size-size); err != nil {
		return err
	}
	return u.logs.add(name, header, size, file)
}

func (u *unpacker) finish() error {
	if u.omitted > 0 {
		u.printf("The logs take more than %d MiB, so %d of them are not collected.", maxLogsTarball>>20, u.omitted)
	}
	for name, files := range map[string]*tarball{csvTarball(u.GPU): u.csvs, logsTarball(u.GPU): u.logs} {
		content, err := files.bytes()
		if err != nil {
			return err
		}
		if err := u.writeFile(name, content); err != nil {
			return err
		}
	}
	return nil
}
