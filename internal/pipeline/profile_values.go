package pipeline

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/words"
)

// The types of a profile's values. The decoder calls their Validate, and adds the file and the line.

func mustMatch[T ~string](value T, pattern, want string) error {
	if !regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(string(value)) {
		return fmt.Errorf("%q must be %s", words.Clip(string(value), 120), want)
	}
	return nil
}

// Transport is how a login node is reached.
type Transport string

// The transports.
const (
	SSH      Transport = "ssh"
	Kerberos Transport = "kerberos"
	Local    Transport = "local"
)

// Architecture is a processor's, as uname -m names it.
type Architecture string

// The architectures.
const (
	ARM Architecture = "aarch64"
	X86 Architecture = "x86_64"
)

// Name is that of a host, user or account.
type Name string

// Validate refuses what a program could take for an option, or for USER@HOST.
func (n Name) Validate() error {
	return mustMatch(n, `\w[\w.-]*`, "one name of letters, digits and . _ -")
}

// Partition is one Slurm partition, or several with commas between.
type Partition string

// Validate refuses spaces, which Slurm would take as part of a name.
func (p Partition) Validate() error {
	return mustMatch(p, `\w[\w.-]*(,\w[\w.-]*)*`, "a partition's name, or several with only commas between")
}

// Word is a path or an image's name in the generated file.
type Word string

// Validate refuses what a shell would split or act on.
func (w Word) Validate() error {
	return mustMatch(w, `[\w./][\w./:@+-]*`, "one word of letters, digits and . / : @ + _ -")
}

// RunnerTag is a tag of GitLab's runners.
type RunnerTag string

// Validate refuses a list, and a variable.
func (t RunnerTag) Validate() error { return mustMatch(t, `\w[\w .:/+-]*`, "one runner tag") }

// Repository is OWNER/NAME.
type Repository string

// Validate refuses an address.
func (r Repository) Validate() error {
	if strings.HasSuffix(string(r), ".git") {
		return errors.New("it must be OWNER/NAME, without .git")
	}
	_, err := disagg.CheckValue(repositoryVariable, string(r))
	return err
}

// Branch is a branch's name.
type Branch string

// Validate refuses what TRT_LLM_BRANCH could not hold.
func (b Branch) Validate() error {
	_, err := disagg.CheckValue(branchVariable, string(b))
	return err
}

// GitServer is the start of repositories' addresses.
type GitServer string

// Validate refuses a password, which would show in logs.
func (s GitServer) Validate() error {
	if mustMatch(s, `(https?://\w|ssh://(\w[\w.-]*@)?\w|file:///|\w[\w.-]*@\w)[\w.:/~+-]*`, "") != nil {
		return errors.New("it must be like https://github.com/ or git@github.com:, with no password; give git its credentials on the runner and the cluster")
	}
	return nil
}

func (s GitServer) address(repository string) string {
	repository = strings.TrimSuffix(repository, ".git")
	if strings.HasSuffix(string(s), ":") {
		return string(s) + repository + ".git"
	}
	return strings.TrimSuffix(string(s), "/") + "/" + repository + ".git"
}

// RepoPath is a path from the root of the tested repository.
type RepoPath string

// Validate refuses a path that leads out of it.
func (p RepoPath) Validate() error {
	if !fs.ValidPath(p.clean()) {
		return fmt.Errorf("%q must be a path from the repository's root, such as tests/disagg", string(p))
	}
	return mustMatch(p, `[\w.][\w./+-]*`, "a path of letters, digits and . / + _ -")
}

func (p RepoPath) clean() string { return path.Clean(string(p)) }

// ClusterPath is an absolute path on a cluster.
type ClusterPath string

// Validate refuses what would break a list of container mounts.
func (p ClusterPath) Validate() error {
	return mustMatch(p, `/[\w./@+=-]+`, "an absolute path with no ~, $, space, comma or colon")
}

// WheelPath is a pattern of wheels' addresses in Artifactory.
type WheelPath string

// Validate refuses an address whose builds cannot be listed.
func (w WheelPath) Validate() error {
	address, err := url.Parse(string(w))
	if err != nil || address.User != nil || address.RawQuery != "" {
		return errors.New("it must be an address with no password or query")
	}
	return mustMatch(w, `https?://[^{}*]+/artifactory/[^{}*]+(/\{channel\}[^{}*]*)?/\{build\}/([^{}*]|\{arch\})*([^{}/]|\{arch\})*\.whl`,
		"like https://HOST/artifactory/REPO/{channel}/{build}/{arch}-linux-gnu/NAME-*.whl")
}

// Port is a TCP port.
type Port int

// Validate refuses a number that is none.
func (p Port) Validate() error {
	if p < 1 || p > 65535 {
		return errors.New("it must be from 1 to 65535")
	}
	return nil
}

// Days is a number of days.
type Days int

// Validate refuses a time in which a chain that still runs would lose its folder.
func (d Days) Validate() error {
	if d < 1 || d > 3650 {
		return errors.New("it must be from 1 to 3650")
	}
	return nil
}

// HostKey is a public key. A host's name before it and a comment after it are ignored.
type HostKey string

var hostKeyPattern = regexp.MustCompile(`(?:^|\s)((?:ssh|ecdsa)-[\w@.-]+)[ \t]+(AAAA\S+)`)

// keys has "TYPE BASE64" for each key, since ssh-keyscan's lines may be pasted as one block.
func (k HostKey) keys() []string {
	var keys []string
	for _, m := range hostKeyPattern.FindAllStringSubmatch(string(k), -1) {
		if _, err := base64.StdEncoding.DecodeString(m[2]); err != nil {
			return nil
		}
		keys = append(keys, m[1]+" "+m[2])
	}
	return keys
}

// Validate refuses a fingerprint, and a key that was cut short.
func (k HostKey) Validate() error {
	if k.keys() == nil {
		return errors.New("it must be a whole public key, such as ssh-ed25519 AAAA…, as ssh-keyscan prints it")
	}
	return nil
}

// SSHOption is an option of ssh_config.
type SSHOption string

// Validate refuses a flag.
func (o SSHOption) Validate() error {
	return mustMatch(o, `[A-Za-z]\w*=.+`, "NAME=VALUE, such as AddressFamily=inet")
}

// SrunOption is one argument of srun.
type SrunOption string

// Validate refuses a value apart from its option, which srun could take for the program.
func (o SrunOption) Validate() error {
	return mustMatch(o, `--[a-z][\w-]*(=\S+)?`, "one long option with no space, such as --gres=gpu:4")
}

// VariableName is the name of an environment variable.
type VariableName string

// Validate refuses $NAME, and does not repeat what may be a secret put in the name's place.
func (n VariableName) Validate() error {
	if mustMatch(n, `[A-Za-z_]\w*`, "") != nil {
		return errors.New("it must be a variable's name, of letters, digits and _")
	}
	return nil
}

// Env is environment variables. Their values are literal.
type Env map[string]string

// Validate refuses a name that a shell cannot export.
func (e Env) Validate() error {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if VariableName(name).Validate() != nil {
			return fmt.Errorf("%q is not a variable's name", words.Clip(name, 80))
		}
		if strings.Contains(e[name], "$") || strings.HasPrefix(e[name], "~") {
			return fmt.Errorf("the $ or ~ in %s would not be expanded; export it in shell-setup instead", name)
		}
	}
	return nil
}

// Duration is such as 90m.
type Duration string

// Validate refuses a number with no unit.
func (d Duration) Validate() error {
	if d.value() < 2*time.Second {
		return fmt.Errorf("%q must be a time of 2s or more, such as 90m or 12h", string(d))
	}
	return nil
}

// value is 0 where none is set.
func (d Duration) value() time.Duration {
	length, _ := time.ParseDuration(string(d))
	return length
}

// SlurmTime is a time limit.
type SlurmTime string

// Validate refuses 4:00, which Slurm reads as four minutes, and a time of nothing, which it reads as no limit.
func (t SlurmTime) Validate() error {
	if mustMatch(t, `\d{1,5}|(\d{1,3}-)?\d{1,3}:\d\d:\d\d|\d{1,3}-\d\d?(:\d\d)?`, "") != nil || strings.Trim(string(t), "0:-") == "" {
		return errors.New("it must be a time limit in minutes, or as HOURS:MM:SS or DAYS-HH:MM:SS")
	}
	return nil
}

// length reads Slurm's forms: M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. Any other, such as "infinite", is no limit.
func (t SlurmTime) length() time.Duration {
	units := []time.Duration{time.Hour, time.Minute, time.Second}
	if strings.Contains(string(t), "-") {
		units = append([]time.Duration{24 * time.Hour}, units...)
	} else if strings.Count(string(t), ":") < 2 {
		units = units[1:]
	}
	var length time.Duration
	for i, part := range strings.FieldsFunc(string(t), func(r rune) bool { return r == '-' || r == ':' }) {
		count, err := strconv.Atoi(part)
		if err != nil || i >= len(units) {
			return math.MaxInt64
		}
		length += time.Duration(count) * units[i]
	}
	return length
}
