package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"time"

	"sweepbot/internal/results"
)

// Bounds on what is read of one curve.
const (
	// leastCurveRows are read however few of its points were measured, since its frontier has others.
	leastCurveRows = 400
	peerRows       = 200
)

// The conditions on standing repeat that of the partial indexes, which are used only then.
const (
	ofDefaultBranch = `standing <> 'proposed' AND standing = 'default-branch'`
	isBaseline      = `repository = $1 AND standing <> 'proposed' AND (standing = 'default-branch' OR standing = 'stacked-base' AND pull = $2)`
)

// Baselines is the recent history that results.Compare needs to judge current, with the stacked
// bases of a pull request. It is that of the commits up to a time, unless that is zero, and of the next few, as times
// need not follow ancestry. The rows are only their Essence, and share their labels.
func (s *Store) Baselines(ctx context.Context, repository string, current []results.Measurement, around time.Time, pull int) ([]results.Measurement, error) {
	owner, err := resultsKey(ctx, s.db, repository)
	if err != nil {
		return nil, err
	}
	h := &historyReader{db: s.db, owner: owner, pull: pull, around: upTo(around), scan: essenceScanner(), seen: map[resultID]bool{}}
	newest, err := h.newestOfEachCurve(ctx)
	if err != nil {
		return nil, err
	}
	points := map[string][]results.Identity{}
	for _, m := range current {
		id := m.Identity()
		points[id.Curve] = append(points[id.Curve], id)
	}
	read := map[string]bool{}
	for _, m := range results.BearingOn(current, newest) {
		curve := m.Identity().Curve
		read[curve] = true
		if err := h.readCurve(ctx, curve, points[curve], m.CommitTime); err != nil {
			return nil, err
		}
	}
	for _, m := range results.Peers(current, newest) {
		if curve := m.Identity().Curve; !read[curve] {
			if _, err := h.readEarlier(ctx, "curve", curve, peerRows); err != nil {
				return nil, err
			}
		}
	}
	if slices.ContainsFunc(current, func(m results.Measurement) bool { return m.Key != "" }) {
		return h.history, nil
	}
	return h.history, s.applyNewKeys(ctx, owner, h.history)
}

// upTo is a time as an upper bound. The zero time bounds nothing.
func upTo(t time.Time) int64 {
	if t.IsZero() {
		return math.MaxInt64
	}
	return t.UnixMilli()
}

// historyReader gathers baselines, each once.
type historyReader struct {
	db      querier
	owner   string
	pull    int
	around  int64
	scan    func(*sql.Rows, *essence) error
	seen    map[resultID]bool
	history []results.Measurement
}

type resultID struct {
	source   string
	position int
}

// essence is a result with only the Essence of its row.
type essence struct {
	Result
	// position is its place in its source.
	position int
}

// ranOn is the commit that ran, or "" if that is not known. A promoted result has its pull request's merge commit as commit_sha.
const ranOn = `coalesce((
	SELECT CASE WHEN s.base_unknown THEN '' ELSE nullif(s.commit_sha, '') END FROM sweeps s WHERE s.id = measurements.sweep_id
), commit_sha)`

const selectEssence = `SELECT ` + resultColumns + `, essence_labels, essence_metrics, position, ` + ranOn + ` FROM measurements WHERE `

// newestOfEachCurve skips through the index from curve to curve, so that it does not grow with the history.
func (h *historyReader) newestOfEachCurve(ctx context.Context) ([]results.Measurement, error) {
	const newest = `FROM measurements WHERE ` + isBaseline + ` AND curve = curves.name ORDER BY commit_time DESC, measured_at DESC LIMIT 1`
	return collect(ctx, h.db, func(rows *sql.Rows, m *results.Measurement) error {
		return rows.Scan(&m.Key, millis{&m.CommitTime}, asJSON(&m.Labels))
	}, `
		WITH RECURSIVE curves (name) AS (
			SELECT min(curve) FROM measurements WHERE `+isBaseline+`
			UNION ALL
			SELECT (SELECT min(curve) FROM measurements WHERE `+isBaseline+` AND curve > curves.name) FROM curves WHERE name IS NOT NULL)
		SELECT (SELECT config_key `+newest+`), (SELECT commit_time `+newest+`), (SELECT essence_labels `+newest+`) FROM curves WHERE name IS NOT NULL`,
		h.owner, h.pull)
}

// readCurve reads the newest of a curve. Where that is a full page, busy
// points may have crowded out others, so those that are wanted are read by themselves.
func (h *historyReader) readCurve(ctx context.Context, curve string, wanted []results.Identity, newest time.Time) error {
	limit := max(leastCurveRows, results.HistoryDepth*len(wanted))
	if newest.UnixMilli() > h.around {
		if _, err := h.read(ctx, `curve = $3 AND commit_time > $4 ORDER BY commit_time, measured_at`, curve, limit); err != nil {
			return err
		}
	}
	found, err := h.readEarlier(ctx, "curve", curve, limit)
	if err != nil || len(found) < limit {
		return err
	}
	counts := map[string]int{}
	for _, r := range found {
		id := r.Identity()
		counts[id.Series]++
		counts[id.Variant]++
	}
	for _, id := range wanted {
		// Half the depth allows for the page's last run being cut.
		for column, digest := range map[string]string{"series": id.Series, "variant": id.Variant} {
			if counts[digest] >= results.HistoryDepth/2 {
				continue
			}
			if _, err := h.readEarlier(ctx, column, digest, results.HistoryDepth); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *historyReader) readEarlier(ctx context.Context, column, digest string, limit int) ([]essence, error) {
	return h.read(ctx, column+` = $3 AND commit_time <= $4 ORDER BY commit_time DESC, measured_at DESC`, digest, limit)
}

func (h *historyReader) read(ctx context.Context, where, digest string, limit int) ([]essence, error) {
	found, err := collect(ctx, h.db, h.scan, selectEssence+isBaseline+` AND `+where+` LIMIT $5`, h.owner, h.pull, digest, h.around, limit)
	for _, r := range found {
		if id := (resultID{r.Source, r.position}); !h.seen[id] {
			h.seen[id] = true
			h.history = append(h.history, r.Measurement)
		}
	}
	return found, err
}

// essenceScanner decodes each distinct set of labels once.
func essenceScanner() func(*sql.Rows, *essence) error {
	decoded := map[string]map[string]string{}
	return func(rows *sql.Rows, r *essence) error {
		var labels string
		if err := r.scan(rows, &labels, &r.position, &r.RanOn); err != nil {
			return err
		}
		r.Labels = decoded[labels]
		if r.Labels != nil {
			return nil
		}
		err := json.Unmarshal([]byte(labels), &r.Labels)
		decoded[labels] = r.Labels
		return err
	}
}
