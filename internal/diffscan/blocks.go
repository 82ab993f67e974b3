package diffscan

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/diffscan/workflow"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

// compareBlocks compares a shared YAML file that is a table: jobs look up its
// top-level blocks by a name such as their model's. The block that a job looks up
// is its own. A block that the script names literally is shared.
func (c *comparison) compareBlocks(old, file *shell.File) (own, shared []edit, isTable bool) {
	before, after := c.contents.yaml(old.Path, file.Path)
	was, is := lookedUpBlock(before, old.Uses), lookedUpBlock(after, file.Uses)
	if was.Name == "" && is.Name == "" {
		return nil, nil, false
	}
	row := c.batch[0].Row()
	own = compareYAML(cmp.Or(is.Name, was.Name), is.Line, fieldsForRow(row, was.Value), fieldsForRow(row, is.Value))
	for _, block := range slices.Concat(after.Entries(), before.Entries()) {
		if isSharedBlock(block, file.Uses) {
			shared = append(shared, compareYAML(block.Name, 0, before.Get(block.Name), after.Get(block.Name))...)
		}
	}
	return own, shared, true
}

// table gives the block that a job looks up in a YAML file, or nil, and the blocks that all jobs share.
func (c *contents) table(tree *repo.Snapshot, name string, uses []shell.Use) (block *yamldoc.Node, sharedBlocks []scopedStatement) {
	if uses == nil {
		return nil, nil
	}
	root, err := tree.YAML(name)
	if c.failed(err) {
		return nil, nil
	}
	shared := slices.DeleteFunc(slices.Clone(root.Fields), func(block yamldoc.Field) bool { return !isSharedBlock(block, uses) })
	return lookedUpBlock(root, uses).Value, yamlStatements("", "", &yamldoc.Node{Kind: yamldoc.Map, Fields: shared})
}

// commonBlock fits the names of blocks that a program applies to every job.
var commonBlock = regexp.MustCompile(`(?i)^([_.].*|defaults?|common|base|global|shared|all)$`)

// isSharedBlock reports whether a block is for every job that uses its table.
func isSharedBlock(block yamldoc.Field, uses []shell.Use) bool {
	if !block.Value.Is(yamldoc.Map) || commonBlock.MatchString(block.Name) {
		return true
	}
	return slices.ContainsFunc(uses, func(use shell.Use) bool { return hasName(use.Written, block.Name) })
}

// lookedUpBlock finds the block whose name a command gets from its variables. Of
// several, the longest is taken: a variant wins over the name that it extends.
func lookedUpBlock(table *yamldoc.Node, uses []shell.Use) (found yamldoc.Field) {
	for _, block := range table.Entries() {
		isLookedUp := func(use shell.Use) bool {
			return hasName(use.Expanded, block.Name) && !hasName(use.Written, block.Name)
		}
		if block.Value.Is(yamldoc.Map) && len(block.Name) > len(found.Name) && slices.ContainsFunc(uses, isLookedUp) {
			found = block
		}
	}
	return found
}

// hasName reports whether a text has a name that is not part of a longer one.
func hasName(text, name string) bool {
	isEdge := func(at int) bool {
		return at < 0 || at == len(text) || strings.IndexByte(" \t\n\"'`^:=,/()[]{}", text[at]) >= 0
	}
	for offset := 0; name != ""; offset++ {
		at := strings.Index(text[offset:], name)
		if at < 0 {
			break
		}
		offset += at
		startsName := isEdge(offset-1) || text[offset-1] == '.'
		if startsName && isEdge(offset+len(name)) {
			return true
		}
	}
	return false
}

// fieldsForRow drops a block's mtp_ fields if the row does not use speculative decoding.
func fieldsForRow(row *matrix.Row, block *yamldoc.Node) *yamldoc.Node {
	if block == nil {
		return nil
	}
	kept := *block
	kept.Fields = slices.DeleteFunc(slices.Clone(block.Fields), func(field yamldoc.Field) bool {
		return strings.HasPrefix(field.Name, "mtp_") && !usesMTP(row)
	})
	return &kept
}

func usesMTP(row *matrix.Row) bool {
	for name, value := range workflow.Settings(row) {
		if strings.Contains(name, "MTP") && value != "0" {
			return true
		}
	}
	return row.SpecDecoding != matrix.DefaultValue("spec-decoding")
}
