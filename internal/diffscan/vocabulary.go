package diffscan

import (
	"path"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
)

// vocabulary has the words that tell keys apart: models, precisions, frameworks, hardware and kinds of speculation.
type vocabulary map[string]bool

func newVocabulary(catalog *matrix.Catalog) vocabulary {
	all := vocabulary{}
	for _, config := range catalog.Configs {
		for _, row := range config.Rows {
			for _, word := range wordsOfRow(row) {
				all[word] = true
			}
		}
	}
	return all
}

func wordsOfRow(row *matrix.Row) []string {
	config := row.Config
	hardware, _, _ := strings.Cut(config.Runner[strings.LastIndex(config.Runner, ":")+1:], "-")
	return splitName(strings.Join([]string{config.ModelPrefix, config.Precision, config.Framework, hardware, row.SpecDecoding}, "/"))
}

func splitName(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(c rune) bool { return c == '/' || c == '_' || c == '-' })
}

// isNamedAfter reports whether a path has the name of a row's model, and no word that only fits other rows.
func (v vocabulary) isNamedAfter(row *matrix.Row, name string) bool {
	words, own := splitName(strings.TrimSuffix(name, path.Ext(name))), wordsOfRow(row)
	model := splitName(row.Config.ModelPrefix)
	return len(model) > 0 && slices.Contains(words, model[0]) &&
		!slices.ContainsFunc(words, func(word string) bool { return v[word] && !slices.Contains(own, word) })
}
