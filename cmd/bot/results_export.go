package main

import (
	"bufio"
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/store"
)

type exportCommand struct {
	resultsFlags
	Format string `default:"csv" enum:"csv,json" help:"csv or json."`
}

// resultSource visits every result, and can do so again.
type resultSource func(visit func(store.Result) error) error

func (c exportCommand) Run(ctx context.Context, term console) error {
	if err := c.absent(); err != nil {
		return err
	}
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := c.warnIfUnknown(ctx, db, term, true); err != nil {
		return err
	}
	all := func(visit func(store.Result) error) error { return db.EachResult(ctx, c.Repository, visit) }
	if c.Format == "json" {
		return exportJSON(term.out, all)
	}
	return exportCSV(term.out, all)
}

// exportJSON writes {"results": […]}, a result to a line.
func exportJSON(w io.Writer, all resultSource) error {
	out, separator := bufio.NewWriter(w), "\n"
	// The writer keeps its first error for Flush.
	_, _ = out.WriteString(`{"results": [`)
	err := all(func(r store.Result) error {
		line, err := json.Marshal(r)
		if err == nil {
			_, err = out.WriteString(separator + string(line))
		}
		separator = ",\n"
		return err
	})
	if err != nil {
		return err
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}

// originColumns come first, in the order of originCells.
var originColumns = []string{"commit", "commit_time", "standing", "pull", "key", "curve", "node", "fingerprint", "batch", "url", "measured_at", "own_code", "shared_code"}

func originCells(r store.Result) []string {
	moment := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.Format(time.RFC3339)
	}
	pull := ""
	if r.Pull != 0 {
		pull = strconv.Itoa(r.Pull)
	}
	return []string{
		r.Commit, moment(r.CommitTime), string(r.Standing), pull, r.Key, r.CurveName(), r.Node, r.Fingerprint, r.Source, r.URL, moment(r.MeasuredAt),
		r.Code.Own, r.Code.Shared,
	}
}

// exportCSV writes a column for every label and metric that any result has.
func exportCSV(w io.Writer, all resultSource) error {
	fields, err := fieldNames(all)
	if err != nil {
		return err
	}
	header := slices.Clone(originColumns)
	for _, name := range fields {
		if slices.Contains(originColumns, name) {
			name = "row." + name
		}
		header = append(header, inert(name))
	}
	out := csv.NewWriter(w)
	if err := out.Write(header); err != nil {
		return err
	}
	err = all(func(r store.Result) error {
		cells := lists.Map(originCells(r), inert)
		for _, name := range fields {
			if value, isMetric := r.Metrics[name]; isMetric {
				cells = append(cells, strconv.FormatFloat(value, 'f', -1, 64))
			} else {
				cells = append(cells, inert(r.Labels[name]))
			}
		}
		return out.Write(cells)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// fieldNames lists the names of all labels, then those of all metrics.
func fieldNames(all resultSource) ([]string, error) {
	labels, metrics := map[string]string{}, map[string]float64{}
	err := all(func(r store.Result) error {
		maps.Copy(labels, r.Labels)
		maps.Copy(metrics, r.Metrics)
		return nil
	})
	for name := range metrics {
		delete(labels, name)
	}
	return append(slices.Sorted(maps.Keys(labels)), slices.Sorted(maps.Keys(metrics))...), err
}

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string {
	if strings.IndexAny(text, "\t\r\n") == 0 || strings.IndexAny(strings.TrimSpace(text), "=+-@＝＋－＠") == 0 {
		return "'" + text
	}
	return text
}
