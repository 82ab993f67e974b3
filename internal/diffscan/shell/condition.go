package shell

import (
	"regexp"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// condition answers the inside of [[ ]]. The parser nests ! a && b || c to the
// right whatever the operators, while in the shell ! binds tightest, then &&.
func (w *walker) condition(expr syntax.TestExpr) truth {
	settled, term, negated := no, yes, false
	for settled != yes && expr != nil {
		if not, ok := expr.(*syntax.UnaryTest); ok && not.Op == syntax.TsNot {
			expr, negated = not.X, !negated
			continue
		}
		operand, endsTerm := expr, true
		if e, ok := expr.(*syntax.BinaryTest); ok && (e.Op == syntax.AndTest || e.Op == syntax.OrTest) {
			operand, expr, endsTerm = e.X, e.Y, e.Op == syntax.OrTest
		} else {
			expr = nil
		}
		if term != no && negated {
			term = term.and(w.operand(operand).not())
		} else if term != no {
			term = term.and(w.operand(operand))
		}
		if negated = false; endsTerm {
			settled, term = settled.or(term), yes
		}
	}
	return settled
}

func (w *walker) operand(expr syntax.TestExpr) truth {
	switch e := expr.(type) {
	case *syntax.Word:
		return w.word(e).test(isEmpty).not()
	case *syntax.ParenTest:
		return w.condition(e.X)
	case *syntax.UnaryTest:
		if word, ok := e.X.(*syntax.Word); ok {
			return w.unary(e.Op.String(), w.word(word))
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
		w.effects += count(w.frame.script.usesMatches)
		if w.ignoresCase {
			return maybe
		}
		return w.matchesExpression(left, w.expression(right))
	}
	return binary(left, op.String(), w.word(right))
}

// expression gives the right side of =~, in which quoted parts match themselves, or "" if it is not known.
func (w *walker) expression(word *syntax.Word) string {
	if _, isQuoted := word.Parts[0].(*syntax.DblQuoted); !isQuoted || len(word.Parts) > 1 {
		return word.Lit()
	}
	if text, sure := w.word(word).sure(); sure {
		return regexp.QuoteMeta(text)
	}
	return ""
}

func (w *walker) matchesExpression(v value, expr string) truth {
	text, sure := v.sure()
	if !sure || expr == "" || len(expr) > bytesPerStep {
		return maybe
	}
	compiled, seen := w.patterns[expr]
	if !seen {
		compiled, _ = regexp.CompilePOSIX(expr) // Failing, the match is unknown.
		w.patterns[expr] = compiled
	}
	if compiled == nil {
		return maybe
	}
	return truthOf(compiled.MatchString(text))
}

// bracket answers the arguments of [ or test.
func (w *walker) bracket(args []value) truth {
	switch {
	case len(args) == 1:
		return args[0].test(isEmpty).not()
	case len(args) > 1 && len(args) <= 4 && args[0].text == "!":
		return w.bracket(args[1:]).not()
	case len(args) == 2:
		return w.unary(args[0].text, args[1])
	case len(args) == 3:
		return binary(args[0], args[1].text, args[2])
	case len(args) == 7 && args[3].text == "-a":
		return w.bracket(args[:3]).and(w.bracket(args[4:]))
	case len(args) == 7 && args[3].text == "-o":
		return w.bracket(args[:3]).or(w.bracket(args[4:]))
	}
	return maybe
}

func (w *walker) unary(op string, v value) truth {
	switch op {
	case "-z":
		return v.test(isEmpty)
	case "-n":
		return v.test(isEmpty).not()
	case "-x":
		return maybe.and(v.likely().test(w.exists))
	case "-f", "-e", "-r":
		return v.likely().test(w.exists)
	case "-s":
		w.nameAll(v, argument, nil)
	case "-d", "-L", "-h":
		v.likely().test(w.exists)
	}
	return maybe
}

var numericTests = map[string]syntax.BinAritOperator{
	"-eq": syntax.Eql, "-ne": syntax.Neq, "-lt": syntax.Lss, "-le": syntax.Leq, "-gt": syntax.Gtr, "-ge": syntax.Geq,
}

func binary(left value, op string, right value) truth {
	return left.test(func(a string) truth {
		return right.test(func(b string) truth {
			switch op {
			case "=", "==":
				return equal(a, b)
			case "!=":
				return equal(a, b).not()
			}
			x, okX := number(a)
			y, okY := number(b)
			if result, ok := calculate(x, numericTests[op], y); ok && okX && okY {
				return truthOf(result != 0)
			}
			return maybe
		})
	})
}

// number reads a decimal integer. One with a leading zero would be octal.
func number(text string) (int, bool) {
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
		text, sure := w.word(e).sure()
		if sure && syntax.ValidName(text) {
			text, sure = w.get(text).sure()
		}
		n, ok := number(text)
		return n, ok && sure
	case *syntax.ParenArithm:
		return w.arithmetic(e.X)
	case *syntax.UnaryArithm:
		if name := target(e); name != "" {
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
		if name := target(e); name != "" {
			w.set(name, unknown)
		}
		result, ok := calculate(x, e.Op, y)
		return result, ok && okX && okY
	}
	return 0, false
}

// target is the variable that an arithmetic operation assigns to, or "".
func target(node syntax.Node) string {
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
