package pipeline

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func example(t testing.TB) string {
	t.Helper()
	content, err := os.ReadFile("../../examples/pipeline/clusters.yml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// exampleWith replaces the first of each text in the example with the one after it.
func exampleWith(t testing.TB, pairs ...string) (*Profiles, error) {
	t.Helper()
	text := example(t)
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the example has no %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	profiles, err := parseProfiles("clusters.yml", []byte(text))
	if err != nil {
		return nil, err
	}
	return profiles, nil
}

func mustLoad(t testing.TB, pairs ...string) *Profiles {
	t.Helper()
	profiles, err := exampleWith(t, pairs...)
	if err != nil {
		t.Fatal(err)
	}
	return profiles
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expectError takes "" for none.
func expectError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestAClusterOverridesStagesFieldByField(t *testing.T) {
	chains := mustLoad(t, "sync: {partition: datamover}", "build: {time: 90, runner: builder}").Chains
	want := chains[1].Stages.Build
	expect(t, "the other cluster's time", want.Time, "4:00:00")
	want.Time, want.Runner = "90", "builder"
	expect(t, "the build", chains[0].Stages.Build, want)
	expect(t, "its options", want.Options, []SrunOption{"--exclusive"})
}

func TestValuesAreTakenAsTyped(t *testing.T) {
	p := mustLoad(t, "account: perf", "account: 0123", "CUDA_VERSION: 12.8", "CUDA_VERSION: 12.10\n  TEST_TIME: 1:30:00\n  WRITE_PERF_DB: False", "user: perf-ci", "user: no")
	got := []string{string(p.Chains[0].Account), string(p.Chains[0].User), p.Defaults["CUDA_VERSION"], p.Defaults["TEST_TIME"], p.Defaults["WRITE_PERF_DB"]}
	expect(t, "values", got, []string{"0123", "no", "12.10", "1:30:00", "false"})
}

func TestHostKeysAsPasted(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
	for typed, want := range map[HostKey]int{
		key: 1, "login.example.com " + key: 1, key + " root@login": 1, "# login:22 SSH-2.0\n[login]:2222 " + key + "\nlogin2 " + key + "\n": 2,
		"SHA256:abc": 0, HostKey(key[:len(key)-1]): 0,
	} {
		if got := typed.keys(); len(got) != want || want > 0 && got[0] != key {
			t.Errorf("%q gives %q", typed, got)
		}
	}
}

func TestAMistakeIsToldWithItsLine(t *testing.T) {
	for _, c := range []struct{ old, typed, at, want string }{
		{"partition: batch", "partiton: batch", "partiton", `did you mean "partition"`},
		{"    storage: /lustre/perf\n", "", "runner: heron", "clusters.GB200.storage is missing"},
		{"/lustre/perf", "~/perf", "~/perf", "absolute path"},
		{"architecture: aarch64", "architecture: arm64", "arm64", `cannot be "arm64"`},
		{"host: login.heron", "host: ci@login.heron", "ci@", "one name"},
		{"host: login.heron.example.com", "port: 22", "GB200:", "host is missing"},
		{"    host-key: ssh", "    # ssh", "GB200:", "ssh-keyscan"},
		{"transport: kerberos", "transport: local", "GB300:", "remove host"},
		{"GB300:", "gb_200:", "gb_200", "differs only in case"},
		{"GB300:", "GB-300:", "GB-300", "letters, digits and _"},
		{"{partition: datamover}", "{time: 4:00}", "4:00}", "HOURS:MM:SS"},
		{"{partition: datamover}", "{timeout: 60}", "timeout: 60", "such as 90m"},
		{"[--exclusive]", "[--mem 4G]", "--mem", "no space"},
		{"LLM_VERSION:", "LLM_VERSON:", "LLM_VERSON", "LLM_VERSION"},
		{"LLM_VERSION: 1.2.0rc5", "HOST: login", "HOST: login", "each chain takes it from its profile"},
		{"LLM_VERSION: 1.2.0rc5", "FAILED_RERUN: 9", "FAILED_RERUN", "from 0 to 5"},
		{"user: perf-ci", "env: {PATH: $PATH:/opt/bin}", "env:", "shell-setup"},
		{"  image-file:", "  server: https://ci:hunter2@git.example.com/\n  image-file:", "server: https", "no password"},
		{"user: perf-ci", "env: {HF_HOME: ~/hf}", "env:", "shell-setup"},
		{"example/TensorRT-LLM", "example/TensorRT-LLM.git", "repository:", "without .git"},
		{"{build}/", "", "wheels:", "{build}"},
		{"folder: tests/", "folder: ../tests/", "../tests", "from the repository's root"},
	} {
		text := strings.Replace(example(t), c.old, c.typed, 1)
		before, _, _ := strings.Cut(text, c.at)
		line := strings.Count(before, "\n") + 1
		_, err := exampleWith(t, c.old, c.typed)
		expectError(t, c.typed, err, fmt.Sprintf("clusters.yml:%d: ", line))
		expectError(t, c.typed, err, c.want)
		if strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error shows the password: %v", err)
		}
	}
}

func TestSlurmTime(t *testing.T) {
	for text, want := range map[SlurmTime]time.Duration{
		"90": 90 * time.Minute, "1:30": 90 * time.Second, "4:00:00": 4 * time.Hour, "1-2": 26 * time.Hour, "1-00:30:00": 1470 * time.Minute, "infinite": math.MaxInt64,
	} {
		expect(t, string(text), text.length(), want)
	}
}

func FuzzProfiles(f *testing.F) {
	f.Add(example(f))
	f.Fuzz(func(t *testing.T, text string) {
		if profiles, err := parseProfiles("clusters.yml", []byte(text)); err == nil {
			if jobs := decodeJobs(t, Generate(profiles, "clusters.yml")); len(jobs) != len(stages)*len(profiles.Chains) {
				t.Errorf("%d jobs for %d chains", len(jobs), len(profiles.Chains))
			}
		}
	})
}
