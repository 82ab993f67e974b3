package disagg

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/results"
)

const (
	// maxMeasurements bounds the lines that are kept. A real test has 2 or 12 for each concurrency.
	maxMeasurements = 20_000
	// maxCells bounds memory, of which the parser takes some tens of bytes for each comma of a line.
	maxCells = 50 * maxMeasurements
)

// The columns that are read, of the CSV's seventeen.
var columns = []string{"test_name", "metric_type", "perf_metric"}

var (
	measuredName = regexp.MustCompile(`^(.+)_con:(\d{1,9})$`)
	latencyName  = regexp.MustCompile(`^SERVER_(?:(MEAN|MEDIAN|P\d+)_)?(TTFT|TPOT|ITL|E2EL)$`)

	errTooManyRows = fmt.Errorf("it has more than %d measurements or %d points, the most that sweepbot reads", maxMeasurements, results.MaxRows)
)

// ReadCSV reads a GPU's performance CSV. With an error it still returns the rows that it could read.
func ReadCSV(content []byte, gpu string) ([]results.Row, error) {
	table := newMeasurements(gpu)
	err := table.read(bytes.TrimPrefix(content, []byte("\ufeff")))
	return table.rows, err
}

// KeepRows removes from a performance CSV the lines of all but some tests. Whatever is no test's line stays as it is.
func KeepRows(content string, tests map[string]bool) string {
	isDropped := func(cell string) bool {
		m := measuredName.FindStringSubmatch(strings.TrimSpace(cell))
		return m != nil && !tests[IDOfNode(m[1])]
	}
	column := -1
	lines := csv.NewReader(strings.NewReader(content))
	lines.FieldsPerRecord = -1
	var kept strings.Builder
	for start := int64(0); ; start = lines.InputOffset() {
		record, err := lines.Read()
		if errors.Is(err, io.EOF) {
			return kept.String()
		}
		if start == 0 {
			column = columnOf(record, columns[0])
		}
		if err != nil || column < 0 || column >= len(record) || !isDropped(record[column]) {
			kept.WriteString(content[start:lines.InputOffset()])
		}
	}
}

// A scheduled pipeline knows its GPUs only as its jobs spell them, and must meet the same curves.
func newMeasurements(gpu string) *measurements {
	return &measurements{gpu: repo.GPU(gpu).Key(), index: map[point]int{}}
}

// measurements gathers the CSV's lines, of one metric each, into a row for each test and concurrency.
type measurements struct {
	gpu   string
	rows  []results.Row
	index map[point]int
	lines int
}

type point struct{ test, conc string }

// read adds a file's lines. It skips a bad line, and returns the first error.
func (m *measurements) read(content []byte) (firstErr error) {
	if bytes.Count(content, []byte(",")) > maxCells {
		return fmt.Errorf("it has more than %d cells, the most that sweepbot reads", maxCells)
	}
	lines := csv.NewReader(bytes.NewReader(content))
	lines.FieldsPerRecord, lines.ReuseRecord = -1, true
	header, err := lines.Read()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
		return err
	}
	at := make([]int, len(columns))
	for i, name := range columns {
		at[i] = columnOf(header, name)
		if at[i] < 0 {
			return fmt.Errorf("its first line must name the columns, with commas between them, and has no %s", name)
		}
	}
	width := len(header)
	for {
		record, err := lines.Read()
		switch {
		case errors.Is(err, io.EOF):
			return firstErr
		case err != nil:
			return cmp.Or(firstErr, err)
		case strings.TrimSpace(strings.Join(record, "")) == "":
			continue
		}
		m.lines++
		if m.lines > maxMeasurements {
			return errTooManyRows
		}
		err = m.addRecord(record, width, at)
		if err != nil && firstErr == nil {
			line, _ := lines.FieldPos(0)
			firstErr = fmt.Errorf("line %d is left out, as is any like it: %w", line, err)
		}
	}
}

func columnOf(header []string, name string) int {
	return slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(strings.Trim(cell, "\ufeff \t"), name) })
}

// addRecord stores one line. at has the indexes of the columns that are read.
func (m *measurements) addRecord(record []string, width int, at []int) error {
	if len(record) != width {
		return fmt.Errorf("it has %d fields, not %d", len(record), width)
	}
	return m.add(strings.TrimSpace(record[at[0]]), strings.TrimSpace(record[at[1]]), strings.TrimSpace(record[at[2]]))
}

// add stores one measurement. A rerun appends its lines, so a later one replaces an earlier.
func (m *measurements) add(name, metric, number string) error {
	if name == columns[0] {
		return nil // The header again, where files were joined.
	}
	parts := measuredName.FindStringSubmatch(name)
	value, err := strconv.ParseFloat(number, 64)
	switch {
	case parts == nil:
		return fmt.Errorf("%q does not name a test and its concurrency", clip(name, 80))
	case metric == "":
		return errors.New("it names no metric")
	case err != nil || math.IsNaN(value) || math.IsInf(value, 0):
		return fmt.Errorf("%q is not a number", clip(number, 40))
	}
	key := point{clip(IDOfNode(parts[1]), maxNameLength), parts[2]}
	if _, seen := m.index[key]; !seen {
		if len(m.rows) == results.MaxRows {
			return errTooManyRows
		}
		m.index[key] = len(m.rows)
		m.rows = append(m.rows, results.Row{Labels: map[string]string{"hw": m.gpu, "test": key.test, "conc": key.conc}, Metrics: map[string]float64{}})
	}
	if latency := latencyName.FindStringSubmatch(metric); latency != nil {
		// Name and unit are those of the Actions rows. The pipeline calls one median SERVER_E2EL.
		metric = strings.ToLower(cmp.Or(latency[1], "median") + "_" + latency[2])
		value /= 1000
	}
	m.rows[m.index[key]].Metrics[clip(metric, 100)] = value
	return nil
}
