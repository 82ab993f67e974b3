package results

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/matrix"
)

const none = "none"

// Shortened is the label of an agentic benchmark that was told to run briefly, and so is a workload of its own.
const Shortened = "shortened"

// Place is where on its curve a measurement lies.
type Place struct {
	// Parallelism is a layout such as "TP8/EP8". A test of the GitLab pipeline has none.
	Parallelism string `json:"parallelism,omitempty"`
	Conc        int    `json:"conc"`
}

// String is "TP8 conc 64", or only the part that the place has.
func (p Place) String() string {
	if p.Conc == 0 {
		return p.Parallelism
	}
	return strings.TrimSpace(fmt.Sprintf("%s conc %d", p.Parallelism, p.Conc))
}

// compare puts TP8 before TP16, and each in order of concurrency.
func (p Place) compare(other Place) int {
	return cmp.Or(cmp.Compare(len(p.Parallelism), len(other.Parallelism)), cmp.Compare(p.Parallelism, other.Parallelism), cmp.Compare(p.Conc, other.Conc))
}

// Place is where the row lies on its curve.
func (r Row) Place() Place {
	shape := matrix.Shape{KVOffloading: cmp.Or(r.Labels["kv_offloading"], none), KVBackend: r.Labels["kv_offload_backend.name"]}
	switch {
	case r.isMultinode():
		shape.Prefill = r.worker("prefill_")
		shape.Decode = r.worker("decode_")
	case r.Labels["tp"] != "":
		shape.Server = r.worker("")
	default:
		return Place{Conc: r.integer("conc")}
	}
	return placeOf(shape, r.integer("conc"))
}

func placeOf(shape matrix.Shape, conc int) Place {
	shape.SpecDecoding = none // It is in the curve's name.
	return Place{shape.Layout(), conc}
}

func (r Row) worker(role string) matrix.Worker {
	w := matrix.Worker{
		Count: r.integer(role + "num_workers"), TP: r.integer(role + "tp"), PP: r.integer(role + "pp"), EP: r.integer(role + "ep"),
		DCP: r.integer(role + "dcp_size"), PCP: r.integer(role + "pcp_size"), DPAttn: strings.EqualFold(r.Labels[role+"dp_attention"], "true"),
	}
	if size := r.integer(role + "dwdp_size"); size > 1 {
		w.DWDP = size
	}
	return w
}

// integer is 0 where the label is absent or not a whole number.
func (r Row) integer(label string) int {
	n, _ := strconv.Atoi(r.Labels[label])
	return n
}

// A single-node eval row has the fields of workers too, but says that it is single-node.
func (r Row) isMultinode() bool {
	return r.Labels["prefill_tp"] != "" && !strings.EqualFold(r.Labels["is_multinode"], "false")
}

// roles are the prefixes of the labels that describe the row's servers.
func (r Row) roles() []string {
	switch {
	case !r.isMultinode():
		return []string{""}
	case r.Labels["decode_num_workers"] == "0":
		return []string{"prefill_"}
	}
	return []string{"prefill_", "decode_"}
}

// speculation is "" where there is none. The oldest rows have only a switch for MTP.
func (r Row) speculation() string {
	switch mode := r.Labels["spec_decoding"]; {
	case mode == "" && r.Labels["mtp"] == "on":
		return "mtp"
	case !strings.EqualFold(mode, none):
		return mode
	}
	return ""
}

// workload names the traffic that was served: an eval's task, a pipeline's
// test, or that of a benchmark. It is "" where the row does not say.
func (r Row) workload() string {
	switch named := cmp.Or(r.Task(), r.Labels["test"]); {
	case named != "":
		return named
	case r.isAgentic() && r.Labels[Shortened] != "":
		return matrix.Workload{Scenario: matrix.Agentic}.String() + " (shortened)"
	case r.isAgentic():
		return matrix.Workload{Scenario: matrix.Agentic}.String()
	case r.Labels["isl"] == "" || r.Labels["osl"] == "":
		return ""
	}
	return matrix.Workload{Scenario: matrix.FixedLength, ISL: r.integer("isl"), OSL: r.integer("osl")}.String()
}

// CurveName names the curve that the row belongs to.
func (r Row) CurveName() string {
	hardware := r.Labels["hw"]
	if r.Task() != "" { // Eval rows have it in capitals.
		hardware = strings.ToLower(hardware)
	}
	parts := []string{r.Labels["model"], r.Labels["precision"], hardware, r.Labels["framework"], r.speculation(), r.workload()}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " ")
}

// Identity identifies what was measured, regardless of image and commit. The
// database stores these digests, so a change to how they are made needs a migration.
type Identity struct {
	Curve string
	// Series covers the labels that rows have always had: the curve, the concurrency, and
	// the number and tensor parallelism of the servers.
	Series string
	// Variant adds what some measurements lack, such as EP and the key.
	Variant string
}

// Identity computes the measurement's identity.
func (m Measurement) Identity() Identity {
	series := m.series()
	return Identity{digest(m.curve()), digest(series), digest(series, m.variant())}
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:12])
}

func (r Row) curve() string { return strings.ToLower(r.CurveName()) }

func (r Row) series() string {
	parts := []string{r.curve(), r.Labels["conc"]}
	for _, role := range r.roles() {
		parts = append(parts, r.Labels[role+"tp"])
		if role != "" {
			parts = append(parts, r.Labels[role+"num_workers"])
		}
	}
	return strings.Join(parts, "\x00")
}

// variant is the labels that distinguish the points of one series. Empty ones are left out.
type variant map[string]string

func (m Measurement) variant() variant {
	v := variant{}
	set := func(name, value string) {
		if value != "" {
			v[name] = value
		}
	}
	set("key", m.Key)
	for _, name := range []string{"disagg", "kv_offloading", "kv_offload_backend.name", "kv_p2p_transfer", "router.name"} {
		set(name, strings.ToLower(m.Labels[name]))
	}
	// Benchmarks have reported these sizes since they could be other than 1. Evals never have.
	defaultSize := "1"
	if m.Task() != "" {
		defaultSize = ""
	}
	for _, role := range m.roles() {
		for _, name := range []string{"hw", "ep", "dp_attention"} {
			set(role+name, strings.ToLower(m.Labels[role+name]))
		}
		for _, name := range []string{"pp", "dcp_size", "pcp_size"} {
			set(role+name, cmp.Or(m.Labels[role+name], defaultSize))
		}
		if m.integer(role+"dwdp_size") > 1 {
			set(role+"dwdp_size", m.Labels[role+"dwdp_size"])
		}
	}
	return v
}

// agrees reports whether two variants have the same value for every label that both have.
func (v variant) agrees(other variant) bool {
	for name, value := range v {
		if theirs, ok := other[name]; ok && theirs != value {
			return false
		}
	}
	return true
}

// CouldBe reports whether two measurements may be of the same point: none of their labels conflict.
func (m Measurement) CouldBe(other Measurement) bool {
	return m.series() == other.series() && m.variant().agrees(other.variant())
}

// Essence is the row with only the fields that a comparison uses. It is much smaller.
func (r Row) Essence() Row {
	essence := Row{Labels: maps.Clone(r.Labels), Metrics: maps.Clone(r.Metrics)}
	maps.DeleteFunc(essence.Labels, func(name, _ string) bool { return !isIdentifying(name) && !comparedLabels[name] })
	maps.DeleteFunc(essence.Metrics, func(name string, _ float64) bool { return !judgedFields[name] })
	return essence
}

// Prebuilt is the label of a pipeline's result whose library was not built from its commit. It holds the install mode.
const Prebuilt = "prebuilt"

// comparedLabels are no part of a point's identity, but tell what it ran.
var comparedLabels = map[string]bool{Prebuilt: true, "image": true, "recipe_fingerprint": true, "infmax_model_prefix": true, "model_prefix": true, "exp_prefix": true, outcomeStatus: true}

func isIdentifying(label string) bool {
	return identifying[strings.TrimPrefix(strings.TrimPrefix(label, "prefill_"), "decode_")]
}

// identifying has the labels that this file reads, without the prefix of a role.
var identifying = map[string]bool{
	"model": true, "precision": true, "hw": true, "framework": true, "spec_decoding": true, "mtp": true,
	"task": true, "test": true, "scenario_type": true, "isl": true, "osl": true, "conc": true, Shortened: true,
	"is_multinode": true, "num_workers": true, "tp": true, "ep": true, "dp_attention": true, "pp": true, "dcp_size": true, "pcp_size": true, "dwdp_size": true,
	"disagg": true, "kv_offloading": true, "kv_offload_backend.name": true, "kv_p2p_transfer": true, "router.name": true,
}

// Digest is equal for two copies of a row.
func (r Row) Digest() string { return digest(r.Labels, fmt.Sprint(r.Metrics)) }
