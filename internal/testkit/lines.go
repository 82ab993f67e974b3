package testkit

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"testing"
)

// DecodeLines reads JSON Lines.
func DecodeLines[T any](t testing.TB, lines io.Reader) []T {
	t.Helper()
	var all []T
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var line T
		if err := decoder.Decode(&line); err != nil {
			t.Fatal(err)
		}
		all = append(all, line)
	}
	return all
}

// RealResults reads one file of InferenceX's results in the reference data.
func RealResults[T any](t testing.TB, name string) []T {
	t.Helper()
	file, err := os.Open(Shared(t, "inferencex", "results", name+".jsonl.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	lines, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	return DecodeLines[T](t, lines)
}
