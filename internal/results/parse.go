package results

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// ParseRows reads a result file: rows or arrays of rows, one after another as in JSON Lines.
// The file's name supplies the workload of rows that have none.
func ParseRows(name string, content []byte) ([]Row, error) { return parseRows(name, name, content) }

// parseRows uses name in its errors, and infers a missing workload from workloadFile.
func parseRows(name, workloadFile string, content []byte) ([]Row, error) {
	content = withoutNonFinite(bytes.TrimPrefix(content, []byte("\ufeff")))
	if len(bytes.TrimSpace(content)) == 0 {
		return nil, fmt.Errorf("%s is empty", name)
	}
	file := rowDecoder{Decoder: json.NewDecoder(bytes.NewReader(content))}
	for {
		rest := bytes.TrimSpace(content[file.InputOffset():])
		if len(rest) == 0 {
			break
		}
		if err := file.decodeValue(rest[0]); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	for _, row := range file.rows {
		row.inferWorkload(workloadFile)
		row.correctEval()
	}
	return file.rows, nil
}

// Python writes NaN and Infinity for what it could not compute, though JSON has no such numbers.
// Strings are matched too, so that the same words in them are passed over.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

func withoutNonFinite(content []byte) []byte {
	if !bytes.Contains(content, []byte("NaN")) && !bytes.Contains(content, []byte("Infinity")) {
		return content
	}
	return stringOrNonFinite.ReplaceAllFunc(content, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}

type rowDecoder struct {
	*json.Decoder
	rows []Row
}

// decodeValue reads the row or the array of rows that starts with a character.
func (d *rowDecoder) decodeValue(first byte) error {
	switch first {
	case '{':
		return d.decodeRow()
	case '[':
		return d.decodeArray()
	}
	if d.InputOffset() == 0 {
		return errors.New("it is neither a JSON object nor an array")
	}
	return fmt.Errorf("what follows row %d is neither a JSON object nor an array; give one array, or one row to a line", len(d.rows))
}

func (d *rowDecoder) decodeArray() error {
	if _, err := d.Token(); err != nil {
		return err
	}
	for d.More() {
		if err := d.decodeRow(); err != nil {
			return err
		}
	}
	if _, err := d.Token(); err != nil {
		return fmt.Errorf("it is cut short after row %d: %w", len(d.rows), err)
	}
	return nil
}

func (d *rowDecoder) decodeRow() error {
	var raw json.RawMessage
	err := d.Decode(&raw)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is cut short in row %d", len(d.rows)+1)
	}
	if len(raw) > maxRowSize || len(d.rows) >= MaxRows {
		return fmt.Errorf("it has more than %d rows, or one over %d KiB", MaxRows, maxRowSize>>10)
	}
	var fields map[string]any
	if err == nil {
		err = json.Unmarshal(raw, &fields)
	}
	if err != nil {
		return fmt.Errorf("row %d is not a JSON object; look for a stray comma or quote: %w", len(d.rows)+1, err)
	}
	row := Row{Labels: map[string]string{}, Metrics: map[string]float64{}}
	row.flatten("", fields, 0)
	d.rows = append(d.rows, row)
	return nil
}
