package results

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"sweepbot/internal/lists"
)

// ReadFile reads a result file that comes with no plan, so each row must say
// what it measured. Where one has no workload, it takes that of expName, such
// as "dsr1_1k1k", or else that of the file's name.
func ReadFile(name, expName string, file io.Reader) ([]Row, error) {
	content, err := io.ReadAll(io.LimitReader(file, MaxUnpackedSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > MaxUnpackedSize {
		return nil, fmt.Errorf("%s is larger than %d MiB; split it", name, MaxUnpackedSize>>20)
	}
	workloadFile := name
	if expName != "" {
		workloadFile = "agg_" + expName + ".json"
	}
	rows, err := parseRows(name, workloadFile, content)
	for i, row := range rows {
		switch {
		case row.Labels["hw"] == "" || row.integer("conc") <= 0:
			return nil, fmt.Errorf("%s: row %d is no result, which has hw and a whole number as conc; give a file such as agg_bmk.json", name, i+1)
		case row.workload() == "":
			return nil, fmt.Errorf("%s: row %d has no isl and osl; name its workload with an --exp-name such as dsr1_1k1k or dsr1_2048_512, or a file name such as agg_dsr1_1k1k.json", name, i+1)
		}
	}
	return rows, err
}

// ImportBatch makes the rows of one file a batch of the default branch. Its
// source follows from the commit and the rows, so a file is stored only once.
func ImportBatch(rows []Row, origin Origin) Batch {
	texts := lists.Map(rows, func(r Row) string {
		text, _ := json.Marshal(r) // Text and finite numbers always encode.
		return string(text)
	})
	slices.Sort(texts)
	return Batch{Source: "import/" + digest(origin.Commit, texts), Origin: origin, Standing: DefaultBranch, Measurements: Keyless(rows)}
}
