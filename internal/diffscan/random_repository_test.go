package diffscan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// author makes up repositories and edits. It knows bash, and nothing of how sweepbot reads it.
type author struct {
	*rand.Rand
	tree files
	// functions are those that are defined so far, which later code may call.
	functions []string
	made      int
}

func (a *author) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

// fresh is a new name without digits, which edits would change.
func (a *author) fresh() string {
	a.made++
	return fmt.Sprintf("%c%c", 'a'+a.made/26%26, 'a'+a.made%26)
}

var hole = regexp.MustCompile(`«\w+»`)

// fill fills the holes of a template. «name» is the same new name throughout, and «dir» the same folder.
func (a *author) fill(template string, depth int) string {
	same := map[string]string{
		"«name»": a.fresh(), "«dir»": a.pick("benchmarks", "conf", "tools/extra"),
		"«var»": a.pick("a", "b", "mode", "LEVEL"), "«env»": a.pick("FAST", "ALGO", "LEVEL"),
	}
	return hole.ReplaceAllStringFunc(template, func(kind string) string {
		switch kind {
		case "«n»":
			return a.pick("1", "2", "4", "64")
		case "«value»":
			return a.fill(a.pick(values...), depth)
		case "«if»":
			return a.fill(a.pick(conditions...), depth)
		case "«block»":
			return a.block(depth + 1)
		case "«data»":
			return a.dataFile()
		case "«folder»":
			return a.folder()
		case "«script»":
			return a.script(depth + 1)
		case "«call»":
			return a.pick(append(slices.Clone(a.functions), "tune")...)
		}
		return same[kind]
	})
}

var values = []string{
	"«n»", "«n»", "$CONC", "$MODEL_PREFIX", "${«var»}", "${«var»:-«n»}", "${«env»:-«n»}", "x${«var»}y", "$((CONC * «n»))", "${MODEL##*/}", "${1:-«n»}",
	"$(cat «data»)", "$(probe «n»)", "$(«call» «n»)", "$(echo $PRECISION | sed s/fp/«n»/)", "${#«var»}", "«data»",
}

var conditions = []string{
	"[[ $CONC -ge «n» ]]", "[[ $MODEL_PREFIX == heron ]]", `[ "$PRECISION" = fp4 ]`, "[[ ${«var»:-1} == «n» ]]", "[[ -n ${«env»:-} ]]", "probe «n»", "! probe «n»",
	"[[ -f «data» ]]", "[[ -d «folder» ]]", "grep -q «n» «data»", "(( CONC > «n» ))", "[[ -v «var» ]]", "[[ $MODEL =~ FP«n» ]]", "«call» «n»",
}

var simpleStatements = []string{
	`«var»="«value»"`, `«var»=«n»`, `export «env»="«value»"`, `«env»=«n»`, `export «var»`, `unset «env»`, `«env»=«n» tune`, `: "${«var»:=«n»}"`,
	`tune --a "«value»" --b «value»`, `tune --mem "${«var»:-0}"`, `tune --config «data»`, `tune --plugins «folder»`, `tune < «data»`, `export FILE=«data»`,
	`«call» "«value»"`, `«call» «n» > out/«name»` + "\ntune out/«name»", `«call» | tune`, `echo "step «n» ${«var»:-}"`, `echo "«value»" > out/«name»` + "\ntune out/«name»",
	"cat > out/«name» <<END\n# level «n»\nkey:\n  value: «value»\nEND\ntune out/«name»", "tune \"first «n»\n  # second «n»\"",
	"args=(--x «n»)\nargs+=(--y «data»)\ntune \"${args[@]}\"", "declare -A «name»=([heron]=«data» [wren]=«n»)\ntune \"${«name»[$MODEL_PREFIX]}\"",
	"«name»_heron=«n»\n«name»_wren=«data»\nref=«name»_$MODEL_PREFIX\ntune \"${!ref}\"", `printf -v «var» '%s' «data»`, `read -r «var» <<< "«data»"`,
	`eval "«var»=«n»"`, "echo «var»=«n» > out/«name»\nsource out/«name»", `eval "$(cat «data»)" 2>/dev/null`, `export $(grep '^[A-Z]*=' «data» | xargs) >/dev/null`,
	"cp -r «folder» out/«name»\ntune out/«name»", `for f in «folder»/*; do tune "$f"; done`, `find «folder» -type f | sort | xargs tune`,
	`(cd «folder» && tune one.txt)`, `cmd="tune --c «n» «data»"` + "\n$cmd", "set -a", "set +a", `trap "tune «n»" EXIT`, `bash -c "tune «n» «data»"`,
	`[[ $CONC == «n» ]] && return 0 2>/dev/null`, "shift", "set -- «n» «data»",
}

var compoundStatements = []string{
	"if «if»; then\n«block»fi", "if «if»; then\n«block»else\n«block»fi", "«if» && tune «n»", "«if» || «var»=«n»",
	"case $MODEL_PREFIX in\nheron)\n«block»;;\n*)\n«block»;;\nesac", "for «var» in «n» «n»; do\n«block»done", "for i in $(seq 2); do\n«block»done",
	"while read -r «var»; do\n«block»done < «data»", "(\n«block»)", "{\n«block»} > out/«name»\ntune out/«name»",
	"source «script»", "bash «script» «n»", `bash -c "$(cat «script»)"`, "echo «script» | xargs bash", `srun bash -c "bash «script»"`, "timeout 9 env ALGO=«n» bash «script»",
	"echo \"bash «script»\" > out/«name»\nbash out/«name»", `bash "$(ls «script»)"`, `source <(cat «script»)`,
}

func (a *author) block(depth int) string {
	var text strings.Builder
	for range 1 + a.IntN(max(5-2*depth, 1)) {
		switch roll := a.IntN(10); {
		case roll == 0 && depth < 2:
			text.WriteString(a.function(depth))
		case roll < 4 && depth < 2:
			text.WriteString(a.fill(a.pick(compoundStatements...), depth) + "\n")
		default:
			text.WriteString(a.fill(a.pick(simpleStatements...), depth) + "\n")
		}
	}
	return text.String()
}

func (a *author) function(depth int) string {
	text := a.fill(a.pick(
		"f_«name»() {\n«block»}\n", "f_«name»() {\nlocal «var»=$1\n«block»echo \"«value»\"\n}\n",
		"if «if»; then\nf_«name»() {\n«block»}\nelse\nf_«name»() {\n«block»}\nfi\n", "f_«name»() {\nlocal -n to=«var»\nto=«value»\n}\n",
	), depth)
	a.functions = append(a.functions, regexp.MustCompile(`(?m)^f_\w+`).FindString(text))
	return text
}

// path adds a file for each value of some variable, and gives one of the ways to name it.
func (a *author) path(kind string, content func() string) string {
	way := [][]string{
		{"one", "one"}, {"one", "one"}, {"${MODEL_PREFIX}", "heron", "wren"}, {"c${CONC}", "c4", "c64"},
		{"$(echo $PRECISION | sed s/fp/v/)", "v4", "v8"},
	}[a.IntN(5)]
	start := a.fill("«dir»/«name»"+a.pick("/", "_"), 0)
	for _, name := range way[1:] {
		if a.IntN(8) > 0 {
			a.tree[start+name+kind] = content()
		}
	}
	return a.pick("", "", "./", "$GITHUB_WORKSPACE/") + start + way[0] + kind
}

func (a *author) dataFile() string {
	return a.path(a.pick(".txt", ".conf", ".env", ""), func() string {
		return a.fill(a.pick("«env»=«n»\n«var»=«n»\n", "# level «n»\n«env»=«n»\n", "«n»\n"), 0)
	})
}

func (a *author) folder() string {
	name := a.fill("«dir»/«name»", 0)
	a.tree[name+"/one.txt"], a.tree[name+"/two.txt"] = a.fill("«n»\n", 0), a.fill("# «n»\n", 0)
	return name
}

func (a *author) script(depth int) string {
	return a.path(".sh", func() string { return a.block(depth) })
}

// launches are ways in which a launcher gets to the script of a key.
var launches = []string{
	`srun bash "%s"`, `bash "%s" «n»`, "script=%s\nsrun bash $script", `echo "%s" | xargs bash`, `bash "$(ls %s)"`, `srun bash -c "bash %s"`,
	"go() { local -n to=$1; to=%s; }\ngo script\nbash $script", "read -r script <<< \"%s\"\nbash $script", `bash "$(find %s)"`,
}

// repository writes scripts over a tree that has the configs and the workflow.
func (a *author) repository(start files) files {
	a.tree, a.functions = maps.Clone(start), nil
	a.tree["benchmarks/benchmark_lib.sh"] = a.block(1) + a.function(0) + a.function(0)
	ofLibrary := a.functions
	for _, gpu := range []string{"h200", "b200"} {
		a.functions = nil
		launch := fmt.Sprintf(a.pick(launches...), "benchmarks/${MODEL_PREFIX}_${PRECISION}_"+gpu+".sh")
		a.tree["runners/launch_"+gpu+"-east.sh"] = a.block(1) + a.fill(launch, 0) + "\n"
	}
	for _, key := range []string{"heron_fp8_h200", "wren_fp8_h200", "heron_fp4_b200", "wren_fp8_b200"} {
		a.functions = slices.Clone(ofLibrary)
		a.tree["benchmarks/"+key+".sh"] = "source \"$(dirname \"$0\")/benchmark_lib.sh\"\n" + a.function(1) + a.block(0) + a.fill("«call» «n»\ntune \"$MODEL\" \"«value»\" \"$(«call» «n»)\" \"$a $b $mode\"\n", 0)
	}
	return a.tree
}

var editableWord = regexp.MustCompile(`\b(\d+|heron|wren|export|local|FAST|ALGO|LEVEL|mode|a|b|one)\b`)

// edit changes one file, with no regard to its meaning.
func (a *author) edit(base files) (head files, name string) {
	head = maps.Clone(base)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(base)), func(name string) bool {
		return strings.HasPrefix(name, "configs/") || strings.HasSuffix(name, ".yml") || name == "perf-changelog.yaml"
	})
	if a.IntN(3) > 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".sh") })
	}
	name = a.pick(names...)
	lines := slices.Collect(strings.Lines(base[name]))
	at, words := a.IntN(len(lines)), editableWord.FindAllStringIndex(base[name], -1)
	switch roll := a.IntN(20); {
	case roll == 0:
		delete(head, name)
	case roll == 1:
		head[a.pick(strings.Replace(name, "heron", "wren", 1), strings.Replace(name, "c4", "c64", 1), name+"x", strings.Replace(name, "one.", "three.", 1))] = base[name] + "tune 7\n"
	case roll < 4:
		head[name] = strings.Join(slices.Delete(lines, at, at+1), "")
	case roll == 4:
		lines[at] = a.pick("  ", "# ") + lines[at]
		head[name] = strings.Join(lines, "")
	case roll == 5 && at > 0:
		lines[at-1], lines[at] = lines[at], lines[at-1]
		head[name] = strings.Join(lines, "")
	case roll < 9 || words == nil:
		a.tree, a.functions = head, nil
		head[name] = strings.Join(slices.Insert(lines, at, a.fill(a.pick(simpleStatements...), 1)+"\n"), "")
	default:
		word := words[a.IntN(len(words))]
		head[name] = base[name][:word[0]] + a.otherWord(base[name][word[0]:word[1]]) + base[name][word[1]:]
	}
	return head, name
}

func (a *author) otherWord(word string) string {
	switch word {
	case "heron", "wren":
		return a.pick("heron", "wren", "owl")
	case "export", "local":
		return a.pick("", "declare", "export")
	case "one":
		return "two"
	}
	if word[0] <= '9' {
		return a.pick("1", "2", "3", "4", "64")
	}
	return a.pick("a", "b", "c", "mode", "FAST", "LEVEL")
}
