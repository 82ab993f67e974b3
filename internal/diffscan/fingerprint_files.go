package diffscan

import (
	"slices"

	"sweepbot/internal/matrix"
)

// FileDigests tells, for each file that a point's fingerprint covers, what the point runs of it.
type FileDigests map[string]string

// FileDigests reads those of a point of the head.
func (i *Impact) FileDigests(point matrix.Point) (FileDigests, error) {
	p, err := i.newFingerprinter()
	if err != nil {
		return nil, err
	}
	job := i.Head.JobAt(point)
	all, err := p.read(job)
	if err != nil {
		return nil, err
	}
	var recipe fingerprintParts
	if point.Recipe.Path != "" {
		recipe, err = p.readRecipe(job)
	}
	all.addOwn(point.Config.Path, configDigest(job))
	digests := FileDigests{}
	parts := slices.Concat(all.own, all.shared, recipe.own, recipe.shared)
	for _, ofFile := range matrix.GroupBy(parts, func(p part) string { return p.path }) {
		digests[ofFile[0].path] = digestParts(ofFile)
	}
	delete(digests, "")
	return digests, err
}

// Differing lists, in sorted order, the files that only one of the two has, or that they have differently.
func (d FileDigests) Differing(other FileDigests) []string {
	var paths []string
	for _, side := range []FileDigests{d, other} {
		for path := range side {
			if d[path] != other[path] {
				paths = append(paths, path)
			}
		}
	}
	return asSet(paths)
}
