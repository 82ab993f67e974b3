package pipeline

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/disagg"
	"sweepbot/internal/lists"
)

// Wheel is the library that a chain installs, in wheel mode.
type Wheel struct {
	URL    string `json:"url"`
	SHA256 string `json:"sha256"`
}

// fileName is the wheel's own, which pip needs.
func (w Wheel) fileName() string {
	address, _ := url.Parse(w.URL) // It has been fetched.
	return path.Base(address.Path)
}

// maxBuilds is how many of the latest builds are looked through for one that has a wheel.
const maxBuilds = 30

var errNotFound = errors.New("404 Not Found")

func findWheel(ctx context.Context, pattern WheelPath, v Variables, arch Architecture) (wheel Wheel, err error) {
	wheel.URL = v[wheelVariable]
	if wheel.URL == "" {
		wheel.URL, err = latestWheel(ctx, strings.ReplaceAll(string(pattern), "{arch}", string(arch)), v[branchVariable])
		if err != nil {
			return Wheel{}, err
		}
	}
	wheel.SHA256, err = checksum(ctx, wheel.URL)
	if err != nil {
		return Wheel{}, err
	}
	if !strings.HasSuffix(wheel.fileName(), ".whl") {
		return Wheel{}, finalError{fmt.Errorf("%s does not end in .whl", wheel.URL)}
	}
	for other := range platforms {
		if other != arch && strings.HasSuffix(wheel.URL, string(other)+".whl") {
			return Wheel{}, finalError{fmt.Errorf("%s is for %s, but the cluster is %s", wheel.fileName(), other, arch)}
		}
	}
	return wheel, nil
}

// latestWheel looks through the numbered builds, from the highest. The latest may have no wheel yet.
func latestWheel(ctx context.Context, pattern, branch string) (string, error) {
	if channels, rest, found := strings.Cut(pattern, "{channel}"); found {
		channel, err := findChannel(ctx, channels, branch)
		if err != nil {
			return "", err
		}
		pattern = channels + channel + rest
	}
	parent, rest, _ := strings.Cut(pattern, "{build}")
	folder, filePattern := path.Split(rest)
	children, err := listFolder(ctx, parent)
	if err != nil {
		return "", err
	}
	builds := newestFirst(children, buildName)
	for _, build := range builds[:min(len(builds), maxBuilds)] {
		files, err := listFolder(ctx, parent+build+folder)
		if err != nil && !errors.Is(err, errNotFound) {
			return "", err
		}
		files = lists.Filter(files, func(file string) bool {
			matches, _ := path.Match(filePattern, file)
			return matches
		})
		if len(files) > 1 {
			return "", finalError{fmt.Errorf("build %s has %d files like %s; make the pattern narrower", build, len(files), filePattern)}
		}
		if len(files) == 1 {
			return disagg.CheckValue(wheelVariable, parent+build+folder+url.PathEscape(files[0]))
		}
	}
	return "", finalError{fmt.Errorf("none of the latest %d builds in %s has %s", min(len(builds), maxBuilds), parent, rest)}
}

var (
	buildName      = regexp.MustCompile(`^(\d{1,9})$`)
	releaseChannel = regexp.MustCompile(`^release-(\d{1,9}(?:\.\d{1,9})*)$`)
	releaseBranch  = regexp.MustCompile(`release[/_-]v?(\d+(?:\.\d+)*)`)
)

// findChannel gives main, or for a release's branch the channel of that release. One that names no version gets the highest.
func findChannel(ctx context.Context, parent, branch string) (string, error) {
	if m := releaseBranch.FindStringSubmatch(branch); m != nil {
		return "release-" + m[1], nil
	}
	if !strings.Contains(branch, "release") {
		return "main", nil
	}
	children, err := listFolder(ctx, parent)
	if err != nil {
		return "", err
	}
	releases := newestFirst(children, releaseChannel)
	if len(releases) == 0 {
		return "", finalError{fmt.Errorf("%s has no release", parent)}
	}
	return releases[0], nil
}

// newestFirst keeps the names that fit a pattern, ordered by the dotted numbers of its group.
func newestFirst(names []string, pattern *regexp.Regexp) []string {
	version := func(name string) []int {
		return lists.Map(strings.Split(pattern.FindStringSubmatch(name)[1], "."), func(digits string) int {
			number, _ := strconv.Atoi(digits)
			return number
		})
	}
	names = lists.Filter(names, pattern.MatchString)
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(slices.Compare(version(b), version(a)), strings.Compare(a, b)) })
	return names
}

// listFolder asks Artifactory's storage API what a folder holds.
func listFolder(ctx context.Context, folder string) ([]string, error) {
	response, err := get(ctx, strings.Replace(folder, "/artifactory/", "/artifactory/api/storage/", 1))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var listing struct{ Children []struct{ URI string } }
	// Taking a bad reply for an empty folder would pass over the latest build.
	if err := json.NewDecoder(io.LimitReader(response.Body, 16<<20)).Decode(&listing); err != nil || listing.Children == nil {
		return nil, fmt.Errorf("the listing of %s is not Artifactory's", folder)
	}
	return lists.Map(listing.Children, func(child struct{ URI string }) string { return strings.Trim(child.URI, "/") }), nil
}

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// checksum takes Artifactory's word for it. From any other server, the whole wheel is read.
func checksum(ctx context.Context, address string) (string, error) {
	response, err := get(ctx, address)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body := bufio.NewReader(response.Body)
	if start, _ := body.Peek(2); string(start) != "PK" {
		return "", fmt.Errorf("%s gives no wheel, perhaps a page to log in", address)
	}
	if sum := response.Header.Get("X-Checksum-Sha256"); sha256Pattern.MatchString(sum) {
		return sum, nil
	}
	hash := sha256.New()
	_, err = io.Copy(hash, body)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

func get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, finalError{err}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s answers %w", address, errNotFound)
	}
	return nil, fmt.Errorf("%s answers %s", address, response.Status)
}
