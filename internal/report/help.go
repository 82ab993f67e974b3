package report

import (
	"maps"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/plan"
	"sweepbot/internal/view"
	"sweepbot/internal/words"
)

// Help is the reply that shows what works on a target, with its own keys as examples.
// Backends has the help of the backends that parse their own flags, by their names.
func Help(t *plan.Target, backends map[string]view.Block) string {
	var p page
	p.paragraph("### What %s does in this repository", code(commands.Trigger))
	var examples []string
	for _, line := range t.Examples() {
		examples = append(examples, words.Clip(oneLine(line), 300))
	}
	p.add(block("", strings.Join(examples, "\n")))
	forms := slices.DeleteFunc(slices.Clone(commands.Forms), func(f commands.Form) bool { return !t.OffersForm(f) })
	p.add(FormTable(forms))
	p.add(FlagTable(slices.DeleteFunc(commands.SweepFlags(), func(f commands.Flag) bool { return !t.OffersFlag(f) })))
	for _, form := range forms {
		p.block(backends[form.Backend], p.room()/2)
	}
	var labels []string
	for _, label := range slices.Sorted(maps.Keys(t.Settings.Labels)) {
		labels = append(labels, row(cell(label), cell(string(t.Settings.Labels[label]))))
	}
	p.lines("| Label | Stands for |\n|---|---|", labels, 8000, "label")
	return p.String()
}

// FormTable lists commands, for help and for the reference page.
func FormTable(forms []commands.Form) string {
	rows := []string{"| Command | Effect |\n|---|---|"}
	for _, form := range forms {
		rows = append(rows, row(cell(form.Usage()), text(form.Help)))
	}
	return strings.Join(rows, "\n")
}

// FlagTable lists flags, for help and for the reference page.
func FlagTable(flags []commands.Flag) string {
	rows := []string{"| Flag | Effect |\n|---|---|"}
	for _, flag := range flags {
		rows = append(rows, row(cell(flag.Usage()), text(flag.Help)))
	}
	return strings.Join(rows, "\n")
}
