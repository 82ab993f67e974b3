package inquiry

import (
	"math"
	"path"
	"regexp"
	"strings"
)

// namesBuild finds a version, a date or a commit in an image's tag.
var namesBuild = regexp.MustCompile(`^v\d|\d\.\d|\d{4}|[0-9a-f]{7}`)

// NodeChange names the nodes of the stored results around the ends, if those are known to differ.
func (b *Bisect) NodeChange() (before, after string, changed bool) {
	before, after = b.Lead.Before.Node, b.Lead.After.Node
	return before, after, before != "" && after != "" && before != after
}

// FloatingImage is the bad end's image if its tag may point at another build from day to day, and otherwise "".
func (b *Bisect) FloatingImage() string {
	image := b.Versions[b.Candidates()].Image
	_, tag, _ := strings.Cut(path.Base(image), ":")
	isPinned := strings.Contains(image, "@") || strings.HasSuffix(image, ".sqsh")
	if isPinned || namesBuild.MatchString(tag) && !strings.Contains(tag, "latest") {
		return ""
	}
	return image
}

// Level says which of the stored levels a value of now is at.
type Level int

// The levels.
const (
	UnknownLevel Level = iota
	GoodLevel
	BadLevel
)

// LevelNow is that of both ends, where they no longer differ. It is not known unless the stored results showed a loss.
func (b *Bisect) LevelNow() Level {
	now := b.Oriented(b.Step.Good)
	switch {
	case !b.Lead.Shows() || now == 0:
		return UnknownLevel
	case math.Abs(now-b.Lead.After.Value) < math.Abs(now-b.Lead.Before.Value):
		return BadLevel
	}
	return GoodLevel
}
