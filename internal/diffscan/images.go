package diffscan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// imageChange is a replaced image in a shared statement that a batch reaches.
type imageChange struct {
	Reason
	image string
	batch batch
}

// classifyImages makes a replaced image direct. A shared script may set an image
// for every job but start it for only a few. If some jobs are seen to pass it to
// a command, it is direct for those and advisory for the others.
func (s *scriptScan) classifyImages() error {
	for _, changes := range matrix.GroupBy(s.images, func(c imageChange) [2]string { return [2]string{c.Path, c.image} }) {
		starts := make([]bool, len(changes))
		for i, change := range changes {
			r, err := s.head.walk(change.batch, walkOptions{Start: shell.Start{SearchText: change.image, OnlyFiles: true}})
			if err != nil {
				return err
			}
			starts[i] = r.any(func(reach *shell.Reach) bool { return reach.FoundText })
		}
		for i, change := range changes {
			if starts[i] || !slices.Contains(starts, true) {
				s.findings.addDirect(change.batch, []Reason{change.Reason}, nil)
			} else {
				s.findings.addAdvisory(change.batch, []Reason{change.Reason})
			}
		}
	}
	return nil
}

var (
	// imageWord is [registry/]name:tag, with the # that enroot puts after a registry.
	imageWord = regexp.MustCompile(`^(?:[a-z0-9][\w.-]*(?::\d+)?[/#])*[a-z][\w.-]*(?::\w[\w.-]*(?:@sha256:\w+)?|@sha256:\w+)$`)
	imageName = regexp.MustCompile(`(?i)image|container`)
	tagName   = regexp.MustCompile(`(?i)image.*(tag|version)$`)
	// jobImage is a use of the variable that holds the config's image.
	jobImage = regexp.MustCompile(`\$(IMAGE\b|\{IMAGE})`)
	// innerVariable is a variable that is a part of an image, as in $REGISTRY/serve:v1-${ARCH}.
	innerVariable = regexp.MustCompile(`\$(\w+|\{\w+})`)
	versionName   = regexp.MustCompile(`(?i)(tag|version)$`)
	wordBreak     = regexp.MustCompile(`docker://|:-|[\s"'={}\\,]+`)
)

// replacedImage finds the container image that a changed value replaces, and the new one.
func replacedImage(name, from, to string) (old, image string, replaced bool) {
	if tagName.MatchString(name) && !strings.Contains(from+to, "$") {
		old = strings.Trim(from, `"'`)
		image = strings.Trim(to, `"'`)
		return old, image, old != image
	}
	olds, news := imagesIn(name, from), imagesIn(name, to)
	removed, added := missingFrom(news, olds), missingFrom(olds, news)
	switch had, has := jobImage.FindString(from), jobImage.FindString(to); {
	case removed != nil && added != nil:
		return removed[0], added[0], true
	case added != nil && had != "" && has == "":
		return had, added[0], true
	case removed != nil && had == "" && has != "":
		return removed[0], has, true
	}
	return "", "", false
}

// overridingImage is the image that an assignment puts in the place of the config's, or "".
func (f clause) overridingImage() string {
	if f.name != "IMAGE" || f.separator != "=" {
		return ""
	}
	return append(imagesIn(f.name, f.value), "")[0]
}

// imageIn is the image or tag that an edit to a file brings in, or "".
func (e edit) imageIn(file *shell.File) string {
	if e.image == "" && file.Script != nil && versionName.MatchString(e.name) && file.Script.UsesAsImageTag(e.name) {
		return strings.Trim(e.value, `"'`)
	}
	return e.image
}

// images lists the images and tags that a clause names. script is nil if the file is not a script.
func (f clause) images(script *shell.Script) []string {
	if f.isImageTag(script) {
		return []string{strings.Trim(f.value, `"'`)}
	}
	return imagesIn(f.name, cmp.Or(f.value, f.name)) // A plain line of text has a name and no value.
}

func (f clause) isImageTag(script *shell.Script) bool {
	if !versionName.MatchString(f.name) {
		return false
	}
	if tagName.MatchString(f.name) && !strings.Contains(f.value, "$") {
		return true
	}
	return script != nil && script.UsesAsImageTag(f.name)
}

// imagesIn lists the images in a value. A word such as nginx:1.27 could be a host and a
// port, so it counts only if the name says image or container, or if it is pulled.
func imagesIn(name, value string) []string {
	if !strings.Contains(value, ":") {
		return nil
	}
	if imageName.MatchString(name) {
		// Such a value may be an image even though variables fill in parts, but not its whole tag.
		if whole := strings.Trim(value, `"`); !strings.Contains(whole, ":$") && imageWord.MatchString(innerVariable.ReplaceAllString(whole, "x")) {
			return []string{whole}
		}
	}
	return slices.DeleteFunc(wordBreak.Split(value, -1), func(word string) bool {
		repository, _, _ := strings.Cut(word, ":")
		if !imageWord.MatchString(word) || strings.HasSuffix(repository, ".yaml") {
			return true
		}
		isImage := strings.ContainsAny(word, "/#") || imageName.MatchString(name) || value == "pull "+word
		return !isImage
	})
}
