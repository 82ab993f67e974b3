package diffscan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// Fingerprint identifies what a point measures. Each part is 16 hex digits.
//
// Fingerprints are stored. A change to what goes into them, or to how the shell
// is read, makes results that still hold look stale.
type Fingerprint struct {
	// Own covers the point's config, its own files, and the pull request's edits
	// to the shared files that it reaches. While it is equal, a result holds.
	Own string `json:"own"`
	// Shared covers what it reaches of shared files and submodules, as they are in the head.
	Shared string `json:"shared"`
	// Eval covers what only its evals run of its own files and recipes.
	Eval string `json:"eval,omitempty"`
}

// fingerprintVersion keeps those of an earlier reading, which overlooked some changes, from matching.
const fingerprintVersion = "2"

// Fingerprints gives the fingerprint of each of these points of the head, but
// for those of custom jobs. An error means that a file could not be fetched.
func (i *Impact) Fingerprints(points []matrix.Point) (map[matrix.Point]Fingerprint, error) {
	settings, err := json.Marshal(i.Settings)
	if err != nil {
		return nil, err
	}
	trees := digest(treeDigest(i.BaseTree, nil), treeDigest(i.HeadTree, nil), i.movedFrom, string(settings))
	printer := sync.OnceValues(i.newPrinter)
	prints := make(map[matrix.Point]Fingerprint, len(points))
	for _, point := range points {
		if point.Row == nil {
			continue
		}
		job := i.Head.JobAt(point)
		config := configDigest(job)
		found, err := repo.Derived(i.HeadTree, digest(trees, job.Key, config, point.Recipe.Path, point.Recipe.Selector, point.EvalRecipe.Path, point.EvalRecipe.Selector), func() (Fingerprint, int64, error) {
			p, err := printer()
			if err != nil {
				return Fingerprint{}, 0, err
			}
			found, err := p.fingerprint(job, config)
			return found, 0, err
		})
		if err != nil {
			return nil, err
		}
		prints[point] = found
	}
	return prints, nil
}

// configDigest covers what the configs say of a job of one point. Its host memory comes from the runners file.
func configDigest(job matrix.Job) string {
	row, workload := job.Row(), job.Workload
	return digest(
		signature(slices.Concat(row.Config.Settings(), row.Settings())), job.Fields().Get(hostMemory).Scalar(),
		workload.Scenario, strconv.Itoa(workload.ISL), strconv.Itoa(workload.OSL), strconv.Itoa(job.Concs[0]),
	)
}

// treeDigest covers the names and contents of a tree's files, less those that skip, if given, reports.
func treeDigest(tree *repo.Snapshot, skip func(name string) bool) string {
	var parts []string
	for _, name := range tree.Paths() {
		if entry, _ := tree.Entry(name); skip == nil || !skip(name) {
			parts = append(parts, name, entry.ID, strconv.Itoa(int(entry.Kind)))
		}
	}
	return digest(parts...)
}

func digest(parts ...string) string {
	size := 0
	for _, part := range parts {
		size += len(part) + 1
	}
	framed := make([]byte, 0, size)
	for _, part := range parts {
		framed = append(binary.AppendUvarint(framed, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(framed)
	return hex.EncodeToString(sum[:8])
}

// printer reads what jobs of the head reach. Unlike a scan it walks the same way
// whatever has changed, so that a job's fingerprint depends on nothing but the job.
type printer struct {
	impact   *Impact
	head     *site
	contents *contents
	peers    *peers
	sections sections
	edits    *sharedEdits
	recipes  func() (*recipePrinter, error)
	// unexplained covers the edits that no key is seen to reach.
	unexplained string
	// ruled holds what the rules tie to each key, and everything covers the whole head.
	ruled      map[string]parts
	everything func() string
	reaches    map[launch]Fingerprint
}

// launch is all that a job's reach depends on. Where concurrencies go to the
// scripts as a list, the points of a row have the same.
type launch struct {
	row       *matrix.Row
	variables string
}

// parts are what goes into a fingerprint. Neither their order nor a repeat counts.
type parts struct{ own, shared, eval []string }

func (i *Impact) newPrinter() (*printer, error) {
	head, err := newSite(i.HeadTree, i.Head, i.Settings, nil)
	if err != nil {
		return nil, err
	}
	p := &printer{
		impact: i, head: head, contents: newContents(i.BaseTree, i.HeadTree), sections: selectedSections(i.Head.Catalog),
		ruled: map[string]parts{}, reaches: map[launch]Fingerprint{},
		everything: sync.OnceValue(func() string { return treeDigest(i.HeadTree, i.isConfig) }),
	}
	if p.peers, err = newPeers(head); err != nil {
		return nil, err
	}
	p.edits, err = newSharedEdits(i, head, p.contents)
	if err != nil {
		return nil, err
	}
	p.unexplained = digest(p.edits.unexplained()...)
	p.recipes = sync.OnceValues(func() (*recipePrinter, error) { return i.newRecipePrinter(p.contents, p.edits) })
	return p, p.contents.err
}

// fingerprint joins the digest of a job's config, what it reaches of scripts, and its recipe.
func (p *printer) fingerprint(job matrix.Job, config string) (Fingerprint, error) {
	reach, err := p.reachOf(job)
	config = digest(fingerprintVersion, config, p.unexplained)
	if err != nil || job.Row().Recipe.Path == "" {
		return Fingerprint{Own: digest(config, reach.Own), Shared: reach.Shared, Eval: reach.Eval}, err
	}
	recipes, err := p.recipes()
	if err != nil {
		return Fingerprint{}, err
	}
	recipe, err := recipes.read(job.Points()[0])
	return Fingerprint{Own: digest(config, reach.Own, recipe.Own), Shared: digest(reach.Shared, recipe.Shared), Eval: reach.Eval + recipe.Eval}, err
}

// reachOf is a job's fingerprint but for its config.
func (p *printer) reachOf(job matrix.Job) (Fingerprint, error) {
	restarted := p.edits.ofStart(job.Points()[0])
	id := launch{job.Row(), digest(asSet(slices.Concat(p.head.assignments(job), restarted))...)}
	reach, known := p.reaches[id]
	if known {
		return reach, nil
	}
	all, err := p.read(job)
	if err != nil {
		return reach, err
	}
	reach = Fingerprint{Own: digest(asSet(append(all.own, restarted...))...), Shared: digest(asSet(all.shared)...)}
	if all.eval != nil {
		reach.Eval = digest(asSet(all.eval)...)
	}
	p.reaches[id] = reach
	return reach, nil
}

func (p *printer) read(job matrix.Job) (parts, error) {
	r, err := p.head.walk(batch{job}, allSteps)
	if err != nil {
		return parts{}, err
	}
	owners, err := p.peers.ownership(r)
	if err != nil {
		return parts{}, err
	}
	ruled := p.readRules(job.Key)
	all := parts{own: slices.Clone(ruled.own), shared: slices.Clone(ruled.shared)}
	shared := map[*shell.File]bool{}
	for file := range r.files {
		switch {
		case p.impact.isConfig(file.Path):
		case owners.owns(file):
			all.own = append(all.own, p.nameOf(file)+p.readOwn(job.Row(), file))
			if isFollowed(file) {
				all.eval = append(all.eval, p.contents.readWhole(file).digest)
			}
		default:
			shared[file] = true
			p.addShared(&all, job.Row(), file)
			if slices.ContainsFunc(file.From, owners.owns) {
				all.own = append(all.own, "uses "+p.head.reader.ShortestName(file.Path))
			}
		}
	}
	for _, name := range r.onlyTested() {
		all.own = append(all.own, "finds "+p.head.reader.ShortestName(name))
	}
	if r.any(func(reach *shell.Reach) bool { return reach.Halted }) {
		all.own = append(all.own, p.everything())
	}
	edits, err := p.edits.of(r, shared)
	if all.own = append(all.own, edits...); err != nil {
		return parts{}, err
	}
	return all, p.contents.err
}

// nameOf tells an own file from the others. The script that a launcher picks needs no name, so that it may be renamed.
func (p *printer) nameOf(file *shell.File) string {
	if file.Computed && file.Run && !file.Sourced {
		return ""
	}
	return p.head.reader.ShortestName(file.Path)
}

// readOwn reads one of a job's own files.
func (p *printer) readOwn(row *matrix.Row, file *shell.File) string {
	if isFollowed(file) {
		return digest(numberLocals(p.contents.write(file.Steps), file.Locals)...)
	}
	if shell.IsYAML(file.Path) && sectionsOf(row) != nil {
		if recipe, err := p.head.tree.YAML(file.Path); !p.contents.failed(err) && selectsFrom(row, file.Path, recipe) {
			return readPassages(fields("", "", p.sections.narrow(row, file.Path, *recipe)), nil).digest
		}
	}
	return p.contents.readWhole(file).digest
}

// isFollowed reports whether a file counts by the steps that are reached, and not as a whole.
func isFollowed(file *shell.File) bool { return file.Script != nil && !file.Whole && !file.UsedUnseen }

// addShared adds a shared file, whose images and the job's block are the job's own.
func (p *printer) addShared(all *parts, row *matrix.Row, file *shell.File) {
	var r reading
	if isFollowed(file) {
		r = p.contents.readSteps(file)
	} else if block, spelled := p.contents.table(p.head.tree, file.Path, file.Uses); block != nil {
		all.own = append(all.own, "block "+digest(concerning(row, block).Canonical()))
		r = readPassages(spelled, nil)
	} else {
		r = p.contents.readWhole(file)
	}
	all.own, all.shared = append(all.own, r.images...), append(all.shared, r.digest)
}

// readRules reads the files that the settings tie to a key. They may be of any kind, so every byte counts.
func (p *printer) readRules(key string) parts {
	all, known := p.ruled[key]
	if known {
		return all
	}
	for _, rule := range p.impact.Settings.Scripts.Rules {
		if !covers(rule.Keys, key) {
			continue
		}
		files := treeDigest(p.head.tree, func(name string) bool { return !covers(rule.Paths, name) || p.impact.isConfig(name) })
		if rule.Advisory {
			all.own, all.shared = append(all.own, p.edits.under(rule.Paths)...), append(all.shared, files)
		} else {
			all.own = append(all.own, files)
		}
	}
	p.ruled[key] = all
	return all
}
