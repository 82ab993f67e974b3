package shell

import (
	"cmp"
	"path"
	"slices"
)

// link is how a file comes to be reached.
type link struct {
	from *File
	line int
	// loose has the meaning of File.Loose.
	loose bool
}

// linkFromHere is the link from the current statement.
func (w *walker) linkFromHere(loose bool) link {
	by := link{from: w.frame.file, loose: loose}
	if stmt := w.frame.statement; stmt != nil && w.frame.script.ParseError == "" {
		by.line = line(stmt)
	}
	return by
}

// visit notes that a file is reached.
func (w *walker) visit(place string, by link) *File {
	by.loose = by.loose || by.from.Loose
	file := w.files[place]
	switch {
	case file == nil:
		file = w.newFile(place, by)
		w.files[place] = file
		w.reach.Files = append(w.reach.Files, file)
	case file.Loose && !by.loose:
		exact := w.newFile(place, by)
		file.From, file.Line = exact.From, exact.Line
		file.Loose, file.Computed = false, exact.Computed
	case by.loose == file.Loose && file != w.reach.Files[0] && file != by.from && !slices.Contains(file.From, by.from):
		file.From = append(file.From, by.from)
	}
	file.Unconditional = file.Unconditional || w.uncertainDepth == 0 && !by.loose
	return file
}

func (w *walker) visitAll(places []string, by link) {
	for _, place := range places {
		w.visit(place, by)
	}
}

func (w *walker) newFile(place string, by link) *File {
	file := &File{Path: place, Name: cmp.Or(w.links[place], place)}
	if len(w.reach.Files) == 0 {
		return file
	}
	file.From, file.Line = []*File{by.from}, by.line
	file.Loose = by.loose
	if by.loose || by.from.Script == nil || !w.isFile(place) {
		return file
	}
	file.Computed = w.isStartFile(place) || !w.isNamedLiterally(path.Base(file.Name))
	return file
}

// isStartFile reports whether a starting variable names a file.
func (w *walker) isStartFile(place string) bool {
	return slices.ContainsFunc(w.startFiles, func(name string) bool { return path.Base(name) == path.Base(place) })
}

type scriptWord struct {
	script *Script
	name   string
}

// isNamedLiterally reports whether a name appears in any script that has been walked.
func (w *walker) isNamedLiterally(name string) bool {
	return slices.ContainsFunc(w.reach.Files, func(f *File) bool { return f.Script != nil && w.mentions(f.Script, name) })
}

func (r *Reader) mentions(script *Script, name string) bool {
	key := scriptWord{script, name}
	isMentioned, seen := r.mentioned[key]
	if !seen {
		isMentioned = script.mentions(name)
		r.mentioned[key] = isMentioned
	}
	return isMentioned
}

// IsLauncher reports whether a file is the entry, or a script that it leads to by fixed names.
func IsLauncher(file *File) bool {
	return file.From == nil || !file.Computed && !file.Loose && file.From[0].Run && IsLauncher(file.From[0])
}
