package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// condition evaluates the inside of [[ ]]. The parser nests ! a && b || c to the
// right whatever the operators, while in the shell ! binds tightest, then &&.
func (w *walker) condition(expr syntax.TestExpr) truth {
	result := no // The || of the finished terms.
	term := yes  // The && of the current term's operands.
	negated := false
	for result != yes && expr != nil {
		if not, ok := expr.(*syntax.UnaryTest); ok && not.Op == syntax.TsNot {
			expr = not.X
			negated = !negated
			continue
		}
		operand, rest, endsTerm := splitTest(expr)
		expr = rest
		if term != no {
			answer := w.testOperand(operand)
			if negated {
				answer = answer.not()
			}
			term = term.and(answer)
		}
		negated = false
		if endsTerm {
			result = result.or(term)
			term = yes
		}
	}
	return result
}

// splitTest cuts off the first operand of a chain of && and ||. endsTerm is false if && follows it.
func splitTest(expr syntax.TestExpr) (operand, rest syntax.TestExpr, endsTerm bool) {
	chain, ok := expr.(*syntax.BinaryTest)
	if !ok || chain.Op != syntax.AndTest && chain.Op != syntax.OrTest {
		return expr, nil, true
	}
	return chain.X, chain.Y, chain.Op == syntax.OrTest
}

func (w *walker) testOperand(expr syntax.TestExpr) truth {
	switch e := expr.(type) {
	case *syntax.Word:
		return w.word(e).test(isEmpty).not()
	case *syntax.ParenTest:
		return w.condition(e.X)
	case *syntax.UnaryTest:
		if word, ok := e.X.(*syntax.Word); ok {
			return w.unaryTest(e.Op.String(), w.word(word))
		}
	case *syntax.BinaryTest:
		left, okLeft := e.X.(*syntax.Word)
		right, okRight := e.Y.(*syntax.Word)
		if okLeft && okRight {
			return w.comparison(e.Op, w.word(left), right)
		}
	}
	return maybe
}

func (w *walker) comparison(op syntax.BinTestOperator, left value, right *syntax.Word) truth {
	switch op {
	case syntax.TsMatch, syntax.TsMatchShort:
		return w.matches(left, right)
	case syntax.TsNoMatch:
		return w.matches(left, right).not()
	case syntax.TsReMatch:
		w.effects += oneIf(w.frame.script.usesRematch)
		if w.ignoresCase {
			return maybe
		}
		return w.matchesRegexp(left, w.regexpSource(right))
	}
	return binaryTest(left, op.String(), w.word(right))
}

// regexpSource gives the right side of =~, in which quoted parts match themselves, or "" if it is not known.
func (w *walker) regexpSource(word *syntax.Word) string {
	if _, isQuoted := word.Parts[0].(*syntax.DblQuoted); !isQuoted || len(word.Parts) > 1 {
		return word.Lit()
	}
	if text, isExact := w.word(word).exact(); isExact {
		return regexp.QuoteMeta(text)
	}
	return ""
}

func (w *walker) matchesRegexp(v value, expr string) truth {
	text, isExact := v.exact()
	if !isExact || expr == "" || len(expr) > bytesPerStep {
		return maybe
	}
	compiled, seen := w.patterns[expr]
	if !seen {
		compiled, _ = regexp.CompilePOSIX(expr) // If it does not compile, the match is unknown.
		w.patterns[expr] = compiled
	}
	if compiled == nil {
		return maybe
	}
	return truthOf(compiled.MatchString(text))
}

// testCommand evaluates the arguments of [ or test.
func (w *walker) testCommand(args []value) truth {
	switch {
	case len(args) == 1:
		return args[0].test(isEmpty).not()
	case len(args) > 1 && len(args) <= 4 && args[0].text == "!":
		return w.testCommand(args[1:]).not()
	case len(args) == 2:
		return w.unaryTest(args[0].text, args[1])
	case len(args) == 3:
		return binaryTest(args[0], args[1].text, args[2])
	case len(args) == 7 && args[3].text == "-a":
		return w.testCommand(args[:3]).and(w.testCommand(args[4:]))
	case len(args) == 7 && args[3].text == "-o":
		return w.testCommand(args[:3]).or(w.testCommand(args[4:]))
	}
	return maybe
}

func (w *walker) unaryTest(op string, v value) truth {
	switch op {
	case "-z":
		return v.test(isEmpty)
	case "-n":
		return v.test(isEmpty).not()
	case "-x":
		return maybe.and(v.withoutOverrides().test(w.exists))
	case "-f", "-e", "-r":
		return v.withoutOverrides().test(w.exists)
	case "-s":
		w.reachNamesIn(v, asArgument, nil)
	case "-d", "-L", "-h":
		v.withoutOverrides().test(w.exists)
	}
	return maybe
}

var numericTests = map[string]syntax.BinAritOperator{
	"-eq": syntax.Eql, "-ne": syntax.Neq, "-lt": syntax.Lss, "-le": syntax.Leq, "-gt": syntax.Gtr, "-ge": syntax.Geq,
}

func binaryTest(left value, op string, right value) truth {
	return left.test(func(a string) truth {
		return right.test(func(b string) truth {
			switch op {
			case "=", "==":
				return equal(a, b)
			case "!=":
				return equal(a, b).not()
			}
			x, okX := parseDecimal(a)
			y, okY := parseDecimal(b)
			if result, ok := calculate(x, numericTests[op], y); ok && okX && okY {
				return truthOf(result != 0)
			}
			return maybe
		})
	})
}

// parseDecimal reads a decimal integer. One with a leading zero would be octal.
func parseDecimal(text string) (int, bool) {
	if text == "" || text[0] > '9' || !isKnown(text) || len(text) > 1 && text[0] == '0' {
		return 0, false
	}
	n, err := strconv.Atoi(text)
	return n, err == nil
}

// arithmetic gives the value of the inside of (( )), if it is known. What it
// assigns to becomes unknown.
func (w *walker) arithmetic(expr syntax.ArithmExpr) (int, bool) {
	switch e := expr.(type) {
	case *syntax.Word:
		text, isExact := w.word(e).exact()
		if isExact && syntax.ValidName(text) {
			text, isExact = w.get(text).exact()
		}
		n, ok := parseDecimal(text)
		return n, ok && isExact
	case *syntax.ParenArithm:
		return w.arithmetic(e.X)
	case *syntax.UnaryArithm:
		if name := assignedVariable(e); name != "" {
			w.set(name, unknown)
		}
		n, ok := w.arithmetic(e.X)
		return -n, ok && e.Op == syntax.Minus
	case *syntax.BinaryArithm:
		x, okX := w.arithmetic(e.X)
		if choices, ok := e.Y.(*syntax.BinaryArithm); ok && okX && e.Op == syntax.TernQuest {
			if x != 0 {
				return w.arithmetic(choices.X)
			}
			return w.arithmetic(choices.Y)
		}
		y, okY := w.arithmetic(e.Y)
		if name := assignedVariable(e); name != "" {
			w.set(name, unknown)
		}
		result, ok := calculate(x, e.Op, y)
		return result, ok && okX && okY
	}
	return 0, false
}

// assignedVariable is the variable that an arithmetic operation assigns to, or "".
func assignedVariable(node syntax.Node) string {
	switch e := node.(type) {
	case *syntax.UnaryArithm:
		if e.Op == syntax.Inc || e.Op == syntax.Dec {
			return literal(e.X)
		}
	case *syntax.BinaryArithm:
		if _, computes := calculate(1, e.Op, 1); !computes && strings.HasSuffix(e.Op.String(), "=") {
			return literal(e.X)
		}
	}
	return ""
}

func calculate(x int, op syntax.BinAritOperator, y int) (int, bool) {
	var holds bool
	switch op {
	case syntax.Add:
		return x + y, true
	case syntax.Sub:
		return x - y, true
	case syntax.Mul:
		return x * y, true
	case syntax.Quo:
		return x / max(y, 1), y > 0
	case syntax.Rem:
		return x % max(y, 1), y > 0
	case syntax.Eql, syntax.Neq:
		holds = (x == y) == (op == syntax.Eql)
	case syntax.Lss, syntax.Geq:
		holds = (x < y) == (op == syntax.Lss)
	case syntax.Gtr, syntax.Leq:
		holds = (x > y) == (op == syntax.Gtr)
	case syntax.AndArit:
		holds = x != 0 && y != 0
	case syntax.OrArit:
		holds = x != 0 || y != 0
	default:
		return 0, false
	}
	if holds {
		return 1, true
	}
	return 0, true
}
