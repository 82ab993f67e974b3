package shell_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"sweepbot/internal/diffscan/follow"
	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/repo"
)

var start = shell.Start{
	Variables: map[string]string{"MODEL": "org/Big-FP8", "TP": "8", "NAME": "a_1k1k", "NODE": "east_" + shell.Unknown},
	Declared:  map[string]bool{"UNSET": true},
}

// walk reads a script beside which lie s/a.sh, s/b.sh and s/c.sh.
func walk(t testing.TB, script string) *shell.Reach {
	t.Helper()
	tree := repo.FromFiles("commit", map[string]string{
		"s/main.sh": script, "s/a.sh": "", "s/b.sh": "", "s/c.sh": "", "s/pick.sh": `[ "$1$PICK" = a ] && bash s/a.sh; LEAK=b`,
	})
	reach, err := shell.NewReader(tree, repo.Root, follow.New(tree, repo.Root, "setup", func(string) bool { return false }), []string{"s/main.sh"}).Walk("s/main.sh", start)
	if err != nil {
		t.Fatal(err)
	}
	return reach
}

// Each script, and which of a, b and c it may run.
var scripts = map[string]string{
	// Conditions.
	`if [[ $TP -gt 4 ]]; then bash s/a.sh; else bash s/b.sh; fi`:                          "a",
	`if nvidia-smi; then bash s/a.sh; elif [ $TP = 8 ]; then s/b.sh; else s/c.sh; fi`:     "ab",
	`[[ $TP == 4 && $TP == 2 || $TP == 8 ]] && s/a.sh || s/b.sh`:                          "ab",
	`if [[ $TP == 4 && $TP == 2 || $TP == 8 ]]; then s/a.sh; else s/b.sh; fi`:             "a",
	`if [[ ! $TP == 4 && $TP == 2 ]]; then s/a.sh; else s/b.sh; fi`:                       "b",
	`if [[ $MODEL == org/* && $MODEL != "org/*" && $MODEL =~ FP[48]$ ]]; then s/a.sh; fi`: "a",
	`if [ -n "$UNSET" ]; then s/a.sh; fi; if [ -n "$AMBIENT" ]; then s/b.sh; fi`:          "b",
	`if (( TP * 2 > 16 )); then s/a.sh; elif (( TP % 3 == 2 )); then s/b.sh; fi`:          "b",
	`if [ -f s/z.sh ]; then s/a.sh; elif test -f s/c.sh; then s/b.sh; fi`:                 "b",
	`if [ -f /mnt/z.sh ]; then s/a.sh; else s/b.sh; fi`:                                   "ab",
	`case $MODEL in *FP4) s/a.sh ;; *FP8 | x) s/b.sh ;; *) s/c.sh ;; esac`:                "b",
	`case $NODE in west*) s/a.sh ;; east_1) s/b.sh ;; *) s/c.sh ;; esac`:                  "bc",
	`case $TP in 8) s/a.sh ;& 4) s/b.sh ;; esac`:                                          "ab",
	`echo s/a.sh; X=s/b.sh; ls s/c.sh`:                                                    "",
	`X=a; if probe; then X=b; fi; bash s/$X.sh`:                                           "ab",
	`X=a; if probe; then X=b; exit 1; fi; bash s/$X.sh`:                                   "a",
	`[ $TP = 8 ] && exit 0; s/a.sh`:                                                       "",
	`[ $TP = 8 ] && exit 1; s/a.sh`:                                                       "a",
	`exec s/a.sh; s/b.sh`:                                                                 "a",
	// Expansions.
	`bash s/${NAME%%_*}.sh s/${UNSET:-b}.txt`:                                                 "a",
	`X=x.y.b; bash s/${X##*.}.sh; Y=c.x.y; Y=${Y%.*}; s/${Y%.*}.sh`:                           "bc",
	`X=_x_a; X=${X#*_}; bash s/${X/x_/}.sh`:                                                   "a",
	`X=zBz; X=${X:1:1}; bash s/${X,,}.sh`:                                                     "b",
	`bash "${OVERRIDE:-s/c.sh}"`:                                                              "c",
	`X=Y; Y=b; bash s/${!X}.sh`:                                                               "b",
	`bash "$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/a.sh"`:                               "a",
	`cd s; bash ./b.sh; cd ..; bash a.sh`:                                                     "b",
	`bash s/$(hostname).sh`:                                                                   "abc",
	`CMD=(srun -N 2); CMD+=(bash s/c.sh); "${CMD[@]}"`:                                        "c",
	`declare -A M=([a_1k1k]=b [x]=c); bash s/${M[$NAME]}.sh`:                                  "b",
	`declare -A M=([8:x:no]=b [4:x:no]=c); if [ $TP = 8 ]; then bash s/${M[$TP:x:no]}.sh; fi`: "b",
	// Functions and loops.
	`f() { s/a.sh; }; g() { s/$1.sh; }; g b`:                                         "b",
	`f() { local X=a; }; X=b; f; s/$X.sh`:                                            "b",
	`f() { printf 's/%s.sh' "$2"; }; bash "$(f a c)"`:                                "c",
	`f() { [ $TP = 8 ] && return 1; return 0; }; if f; then s/a.sh; else s/b.sh; fi`: "b",
	`f() { if probe; then X=a; return; fi; X=b; }; X=a; f; s/$X.sh`:                  "ab",
	`f() { shift; s/$1.sh; }; f a b`:                                                 "b",
	`for X in z a b; do if [ -f s/$X.sh ]; then break; fi; done; s/$X.sh`:            "a",
	`X=0; while probe; do [ $X = 1 ] && s/a.sh; X=1; done`:                           "a",
	`N=0; while probe; do [ $N = 3 ] && s/a.sh; ((N++)); done`:                       "a",
	`X=a; read -r X; [ $X = b ] && s/b.sh`:                                           "b",
	`f() { s/a.sh; }; trap f EXIT`:                                                   "a",
	`on_a() { s/a.sh; }; on_b() { s/b.sh; }; off() { s/c.sh; }; "on_$(pick)"`:        "ab",
	`f() { s/a.sh; }; export -f f; xargs bash -c f`:                                  "a",
	`f() { [ $1 = 3 ] && s/a.sh; f $(($1 + 1)); f 0; }; f 1`:                         "a",
	// Other shells.
	`bash s/pick.sh b`:                               "",
	`bash s/pick.sh a`:                               "a",
	`PICK=a bash s/pick.sh`:                          "a",
	`docker run -e PICK=b image bash s/pick.sh`:      "",
	`LEAK=c; PICK=b s/pick.sh; s/$LEAK.sh`:           "c",
	`PICK=b; . s/pick.sh; s/$LEAK.sh`:                "b",
	`X=a; (X=b); X=c | cat; s/$X.sh`:                 "a",
	`srun bash -c "cd s && bash b.sh"`:               "b",
	`CMD="bash s/a.sh $TP"; eval "$CMD"`:             "a",
	"ssh node bash <<END\ns/c.sh\nEND":               "c",
	`cp -r s /opt/x; bash /opt/x/s/a.sh /opt/y/b.sh`: "a",
	`docker run -v $PWD/s:/in image /in/b.sh`:        "b",
	`bash /container/s/c.sh`:                         "c",
}

func TestWhichScriptsAreRun(t *testing.T) {
	for script, want := range scripts {
		var got []string
		for _, file := range walk(t, script).Files {
			if name := strings.TrimSuffix(path.Base(file.Path), ".sh"); len(name) == 1 && file.Run {
				got = append(got, name)
			}
		}
		if slices.Sort(got); strings.Join(got, "") != want {
			t.Errorf("%s\nruns %q, want %q", script, got, want)
		}
	}
}

func TestHostileScriptsEndAndCountAsAWhole(t *testing.T) {
	var traps strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&traps, "v%d=1; trap a EXIT\n", i)
	}
	for name, script := range map[string]string{
		"nested loops":    strings.Repeat("for i in 1 2 3 4 5 6 7 8; do ", 30) + ":" + strings.Repeat("; done", 30),
		"eval of itself":  `X='eval "$X"; eval "$X"'; eval "$X"`,
		"growing values":  "X=ab\n" + strings.Repeat("X=$X$X; Y=$X; Y=${X:0:9}; X=$Y$Y$Y$Y$X\n", 10_000) + "f() { :; }; f",
		"deep brackets":   strings.Repeat("$(", 100_000),
		"endless choices": "if a; then :" + strings.Repeat("; elif a; then :", 20_000) + "; fi",
		"many traps":      traps.String(),
		"large file":      strings.Repeat("true\n", 200_000),
	} {
		if !walk(t, script).Files[0].CompareWhole {
			t.Errorf("%s: the steps are relied on", name)
		}
	}
}

// FuzzWalk checks that any text can be walked and written out, and that a
// comment in front of it changes nothing.
func FuzzWalk(f *testing.F) {
	for script := range scripts {
		f.Add(script)
	}
	f.Add("a=([x]= [1]=2 3); a[2]+=x; declare -n r=a; : ${a[@]:1} ${#a} ${!a*} ${a@Q} $(<f) <(x) @(a|b) $'\\n'")
	f.Add("cat <<A <<-'B' 2>&1 >>f\nA\n\tx\n\tB\ncoproc x { :; }; time; let i++; for ((;;)); do :; done; select x; do :; done")
	f.Add("until ! x |& y; do case $1 in (a|b) ;;& esac; done & function f { set -- a; unset a; pushd; popd; printf -v x; }; f")
	written := func(t *testing.T, script string) (texts []string) {
		file := walk(t, script).Files[0]
		for _, step := range slices.Concat(file.Steps, file.Script.Steps()) {
			texts = append(texts, step.Statement().Text())
		}
		return texts
	}
	f.Fuzz(func(t *testing.T, script string) {
		if plain, commented := written(t, "\n"+script), written(t, "# note\n\n"+script); !slices.Equal(plain, commented) {
			t.Errorf("%q, but with a comment %q", plain, commented)
		}
	})
}
