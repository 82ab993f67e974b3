package diffscan

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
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
// is read, makes valid results look stale.
type Fingerprint struct {
	// Own covers the point's config, its own files, and the pull request's edits to the
	// shared files that it reaches. So only the pull request, or a change to its key, alters it.
	Own string `json:"own"`
	// Bare is Own without those edits. With Shared it identifies the code, on whatever commit.
	Bare string `json:"-"`
	// Shared covers the workflow's part in the job, and the parts of shared files and submodules that it reaches.
	Shared string `json:"shared"`
	// Eval covers the parts of its scripts and recipes that only its evals may run.
	Eval string `json:"eval,omitempty"`
}

// fingerprintVersion keeps older fingerprints, which overlooked some changes, from matching.
const fingerprintVersion = "2"

// Fingerprints gives the fingerprint of each of these points of the head, but
// for those of custom jobs. An error means that a file could not be fetched.
func (i *Impact) Fingerprints(points []matrix.Point) (map[matrix.Point]Fingerprint, error) {
	settings, err := json.Marshal(i.Settings)
	if err != nil {
		return nil, err
	}
	trees := digest(treeDigest(i.BaseTree, nil), treeDigest(i.HeadTree, nil), i.movedFrom, string(settings))
	getFingerprinter := sync.OnceValues(i.newFingerprinter)
	fingerprints := make(map[matrix.Point]Fingerprint, len(points))
	for _, point := range points {
		if point.Row == nil {
			continue
		}
		job := i.Head.JobAt(point)
		config := configDigest(job)
		cacheKey := digest(trees, job.Key, config, point.Recipe.Path, point.Recipe.Selector, point.EvalRecipe.Path, point.EvalRecipe.Selector)
		found, err := repo.Derived(i.HeadTree, cacheKey, func() (Fingerprint, int64, error) {
			p, err := getFingerprinter()
			if err != nil {
				return Fingerprint{}, 0, err
			}
			found, err := p.fingerprint(job, config)
			return found, 0, err
		})
		if err != nil {
			return nil, err
		}
		fingerprints[point] = found
	}
	return fingerprints, nil
}

// configDigest covers what the configs say of a job of one point. Its host memory comes from the runners file.
func configDigest(job matrix.Job) string {
	row, workload := job.Row(), job.Workload
	return digest(
		signature(slices.Concat(row.Config.Settings(), row.Settings())), job.Fields().Get(hostMemoryField).Scalar(),
		workload.Scenario, strconv.Itoa(workload.ISL), strconv.Itoa(workload.OSL), strconv.Itoa(job.Concs[0]),
	)
}

// treeDigest covers the names and contents of a tree's files, except those that skip reports. skip may be nil.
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

// fingerprinter computes the fingerprints of the head's jobs. Unlike a scan it walks the
// same way whatever has changed, so that a fingerprint depends on nothing but its job.
type fingerprinter struct {
	impact   *Impact
	head     *jobWalker
	contents *contents
	peers    *peers
	sections sections
	edits    *sharedEdits
	recipes  func() (*recipeFingerprinter, error)
	// unexplained covers the edits that no key is seen to reach.
	unexplained string
	// ruleParts caches what the path rules add for each key.
	ruleParts       map[string]fingerprintParts
	wholeTreeDigest func() string
	reaches         map[reachKey]Fingerprint
}

// reachKey is all that a job's reach depends on. If the scripts get the
// concurrencies as one list, all points of a row have the same key.
type reachKey struct {
	row       *matrix.Row
	variables string
}

// StartName stands for a path, for what the workflow and the runners file give a job.
const StartName = "the job's environment"

// part is one input of a fingerprint, and the file that it comes from.
type part struct{ path, digest string }

// fingerprintParts are the inputs of a fingerprint. Their order and duplicates do not count.
type fingerprintParts struct {
	own, shared []part
	edits, eval []string
}

func (all *fingerprintParts) addOwn(path string, digests ...string) {
	for _, d := range digests {
		all.own = append(all.own, part{path, d})
	}
}

func (all *fingerprintParts) addShared(path, digest string) {
	all.shared = append(all.shared, part{path, digest})
}

func (all *fingerprintParts) fingerprint() Fingerprint {
	bare := digestParts(all.own)
	found := Fingerprint{Own: digest(bare, digest(asSet(all.edits)...)), Bare: bare, Shared: digestParts(all.shared)}
	if all.eval != nil {
		found.Eval = digest(asSet(all.eval)...)
	}
	return found
}

func digestParts(parts []part) string {
	digests := make([]string, len(parts))
	for i, p := range parts {
		digests[i] = p.digest
	}
	return digest(asSet(digests)...)
}

func (i *Impact) newFingerprinter() (*fingerprinter, error) {
	head, err := newJobWalker(i.HeadTree, i.Head, i.Settings, nil)
	if err != nil {
		return nil, err
	}
	p := &fingerprinter{
		impact: i, head: head, contents: newContents(i.BaseTree, i.HeadTree), sections: selectedSections(i.Head.Catalog),
		ruleParts: map[string]fingerprintParts{}, reaches: map[reachKey]Fingerprint{},
		wholeTreeDigest: sync.OnceValue(func() string { return treeDigest(i.HeadTree, i.isConfig) }),
	}
	p.peers, err = newPeers(head)
	if err != nil {
		return nil, err
	}
	p.edits, err = newSharedEdits(i, head, p.contents)
	if err != nil {
		return nil, err
	}
	p.unexplained = digest(p.edits.unexplained()...)
	p.recipes = sync.OnceValues(func() (*recipeFingerprinter, error) { return i.newRecipeFingerprinter(p.contents, p.edits) })
	return p, p.contents.err
}

// fingerprint joins the digest of a job's config, what it reaches of scripts, and its recipe.
func (p *fingerprinter) fingerprint(job matrix.Job, config string) (Fingerprint, error) {
	found, err := p.reachOf(job)
	if err != nil {
		return found, err
	}
	var recipe Fingerprint
	if job.Row().Recipe.Path != "" {
		parts, err := p.readRecipe(job)
		if err != nil {
			return found, err
		}
		recipe = parts.fingerprint()
	}
	return Fingerprint{
		Own:    digest(fingerprintVersion, config, p.unexplained, found.Own, recipe.Own),
		Bare:   digest(fingerprintVersion, config, found.Bare, recipe.Bare),
		Shared: digest(found.Shared, recipe.Shared),
		Eval:   found.Eval + recipe.Eval,
	}, nil
}

func (p *fingerprinter) readRecipe(job matrix.Job) (fingerprintParts, error) {
	recipes, err := p.recipes()
	if err != nil {
		return fingerprintParts{}, err
	}
	return recipes.read(job.Points()[0])
}

// reachOf gives the part of a job's fingerprint that comes from the files that it reaches.
func (p *fingerprinter) reachOf(job matrix.Job) (Fingerprint, error) {
	restarted := p.edits.ofStart(job.Points()[0])
	id := reachKey{job.Row(), digest(asSet(slices.Concat(p.head.assignments(job), restarted))...)}
	reach, known := p.reaches[id]
	if known {
		return reach, nil
	}
	all, err := p.read(job)
	if err != nil {
		return reach, err
	}
	all.edits = append(all.edits, restarted...)
	reach = all.fingerprint()
	p.reaches[id] = reach
	return reach, nil
}

func (p *fingerprinter) read(job matrix.Job) (fingerprintParts, error) {
	r, err := p.head.walk(batch{job}, allSteps)
	if err != nil {
		return fingerprintParts{}, err
	}
	owners, err := p.peers.ownership(r)
	if err != nil {
		return fingerprintParts{}, err
	}
	ruled := p.readRules(job.Key)
	all := fingerprintParts{own: slices.Clone(ruled.own), shared: slices.Clone(ruled.shared), edits: slices.Clone(ruled.edits)}
	all.addShared(StartName, p.startDigest(job))
	shared := map[*shell.File]bool{}
	for file := range r.files {
		switch {
		case p.impact.isConfig(file.Path):
			continue
		case owners.owns(file):
			all.addOwn(file.Path, p.nameOf(file)+p.readOwn(job.Row(), file))
		default:
			shared[file] = true
			p.addShared(&all, job.Row(), file)
			if slices.ContainsFunc(file.From, owners.owns) {
				all.addOwn(file.Path, "uses "+p.head.reader.ShortestName(file.Path))
			}
		}
		if isComparedBySteps(file) {
			all.eval = append(all.eval, p.contents.digestFile(file).digest)
		}
	}
	for _, name := range r.onlyTested() {
		all.addOwn(name, "finds "+p.head.reader.ShortestName(name))
	}
	if r.any(func(reach *shell.Reach) bool { return reach.Halted }) {
		all.addOwn("", p.wholeTreeDigest())
	}
	edits, err := p.edits.of(r, shared)
	if err != nil {
		return fingerprintParts{}, err
	}
	all.edits = append(all.edits, edits...)
	return all, p.contents.err
}

// startDigest covers how the workflow and the runners file start a job.
func (p *fingerprinter) startDigest(job matrix.Job) string {
	return digest(signature(p.head.environmentOf(batch{job}).all()), digest(p.head.entries(job.Row().Config.Runner)...))
}

// nameOf identifies an own file. The script that a launcher picks gets no name, so renaming it keeps the fingerprint.
func (p *fingerprinter) nameOf(file *shell.File) string {
	if file.Computed && file.Run && !file.Sourced {
		return ""
	}
	return p.head.reader.ShortestName(file.Path)
}

// readOwn reads one of a job's own files.
func (p *fingerprinter) readOwn(row *matrix.Row, file *shell.File) string {
	if isComparedBySteps(file) {
		return digest(numberLocals(p.contents.statementsOfSteps(file.Steps), file.Locals)...)
	}
	if shell.IsYAML(file.Path) && sectionsOf(row) != nil {
		if recipe, err := p.head.tree.YAML(file.Path); !p.contents.failed(err) && selectsFrom(row, file.Path, recipe) {
			return digestStatements(yamlStatements("", "", p.sections.narrow(row, file.Path, *recipe)), nil).digest
		}
	}
	return p.contents.digestFile(file).digest
}

// isComparedBySteps reports whether only the reached steps of a file count, and not the whole file.
func isComparedBySteps(file *shell.File) bool {
	return file.Script != nil && !file.CompareWhole && !file.UsedByUnwalked
}

// addShared adds a shared file. Its container images and the job's YAML block count as the job's own.
func (p *fingerprinter) addShared(all *fingerprintParts, row *matrix.Row, file *shell.File) {
	var r contentDigest
	if isComparedBySteps(file) {
		r = p.contents.digestSteps(file)
	} else if block, sharedBlocks := p.contents.table(p.head.tree, file.Path, file.Uses); block != nil {
		all.addOwn(file.Path, "block "+digest(fieldsForRow(row, block).Canonical()))
		r = digestStatements(sharedBlocks, nil)
	} else {
		r = p.contents.digestFile(file)
	}
	all.addOwn(file.Path, r.images...)
	all.addShared(file.Path, r.digest)
}

// readRules reads the files that the settings tie to a key. They may be of any kind, so every byte counts.
func (p *fingerprinter) readRules(key string) fingerprintParts {
	all, known := p.ruleParts[key]
	if known {
		return all
	}
	for _, rule := range p.impact.Settings.Scripts.Rules {
		if !covers(rule.Keys, key) {
			continue
		}
		files := treeDigest(p.head.tree, func(name string) bool { return !covers(rule.Paths, name) || p.impact.isConfig(name) })
		name := fmt.Sprint(rule.Paths)
		if rule.Advisory {
			all.edits = append(all.edits, p.edits.under(rule.Paths)...)
			all.addShared(name, files)
		} else {
			all.addOwn(name, files)
		}
	}
	p.ruleParts[key] = all
	return all
}
