package workflow

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/yamldoc"
)

// Past this length an expression is unknown. The longest real one has 700 bytes.
const maxExpressionLength = 4096

// expression computes a value from GitHub's contexts. Nil is null.
type expression func(*contexts) *yamldoc.Node

// contexts are what an expression can refer to.
type contexts struct {
	job *yamldoc.Node
	// matrixName is the matrix variable that holds the job; "" means the matrix itself.
	matrixName  string
	node        string
	inputs, env func(name string) *yamldoc.Node
}

var (
	unknown  = text(shell.Unknown)
	booleans = map[bool]*yamldoc.Node{true: {Kind: yamldoc.Bool, Text: "true"}, false: {Kind: yamldoc.Bool, Text: "false"}}
)

func text(value string) *yamldoc.Node { return &yamldoc.Node{Kind: yamldoc.String, Text: value} }

func isKnown(value *yamldoc.Node) bool { return !strings.Contains(value.Scalar(), shell.Unknown) }

func constant(value *yamldoc.Node) expression { return func(*contexts) *yamldoc.Node { return value } }

// asText is a value as it stands in a variable.
func asText(value *yamldoc.Node) string {
	if value.Is(yamldoc.List) || value.Is(yamldoc.Map) {
		return shell.Unknown
	}
	return value.Scalar()
}

// compile reads a value of a workflow, which may hold ${{ }}.
func compile(value *yamldoc.Node) expression {
	rest := value.Scalar()
	if !strings.Contains(rest, "${{") {
		return constant(value)
	}
	return joined(compileParts(rest))
}

// compileParts cuts a text into what is plain and its expressions.
func compileParts(rest string) []expression {
	var parts []expression
	for rest != "" {
		plain, after, found := strings.Cut(rest, "${{")
		if plain != "" {
			parts = append(parts, constant(text(plain)))
		}
		var source string
		source, rest, _ = strings.Cut(after, "}}")
		if found {
			parts = append(parts, parse(source))
		}
	}
	return parts
}

func joined(parts []expression) expression {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(c *contexts) *yamldoc.Node {
		var all strings.Builder
		for _, part := range parts {
			all.WriteString(asText(part(c)))
			if all.Len() > maxExpressionLength {
				return unknown
			}
		}
		return text(all.String())
	}
}

var token = regexp.MustCompile(`'(?:[^']|'')*'|-?\d[\d.]*|[\w-]+|[=!<>]=|&&|\|\||\S`)

// parser understands references, literals, !, ==, !=, &&, ||, toJSON and fromJSON.
type parser struct {
	tokens []string
	failed bool
}

func parse(source string) expression {
	if len(source) > maxExpressionLength {
		return constant(unknown)
	}
	p := &parser{tokens: token.FindAllString(source, -1)}
	if parsed := p.or(); !p.failed && len(p.tokens) == 0 {
		return parsed
	}
	return constant(unknown)
}

func (p *parser) next() (token string) {
	if len(p.tokens) == 0 {
		p.failed = true
		return " "
	}
	token, p.tokens = p.tokens[0], p.tokens[1:]
	return token
}

func (p *parser) accept(token string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.failed = true
	}
}

func (p *parser) or() expression { return p.logical("||", p.and) }

func (p *parser) and() expression { return p.logical("&&", p.comparison) }

// logical gives, like GitHub, the operand that decides and not a truth value.
func (p *parser) logical(operator string, operand func() expression) expression {
	left := operand()
	if !p.accept(operator) {
		return left
	}
	right := p.logical(operator, operand)
	return func(c *contexts) *yamldoc.Node {
		switch first := left(c); {
		case !isKnown(first):
			return unknown
		case isTruthy(first) == (operator == "||"):
			return first
		}
		return right(c)
	}
}

func (p *parser) comparison() expression {
	left := p.operand()
	wantsEqual := p.accept("==")
	if !wantsEqual && !p.accept("!=") {
		return left
	}
	right := p.operand()
	return func(c *contexts) *yamldoc.Node {
		if a, b := left(c), right(c); isKnown(a) && isKnown(b) {
			return booleans[isEqual(a, b) == wantsEqual]
		}
		return unknown
	}
}

func (p *parser) operand() expression {
	first := p.next()
	switch {
	case first == "!":
		inner := p.operand()
		return func(c *contexts) *yamldoc.Node {
			if value := inner(c); isKnown(value) {
				return booleans[!isTruthy(value)]
			}
			return unknown
		}
	case first == "(":
		defer p.expect(")")
		return p.or()
	case first == "null":
		return constant(nil)
	case first == "true" || first == "false":
		return constant(booleans[first == "true"])
	case len(first) > 1 && first[0] == '\'':
		return constant(text(strings.ReplaceAll(first[1:len(first)-1], "''", "'")))
	case strings.Trim(first, "-.0123456789") == "":
		return constant(&yamldoc.Node{Kind: yamldoc.Int, Text: first})
	case p.accept("("):
		var arguments []expression
		for !p.failed && !p.accept(")") {
			arguments = append(arguments, p.or())
			p.accept(",")
		}
		return call(first, arguments, p.properties())
	default:
		return reference(first, p.properties())
	}
}

// properties reads what follows a name, as in .config['max-model-len'].
func (p *parser) properties() (names []string) {
	for {
		switch {
		case p.accept("."):
			names = append(names, p.next())
		case p.accept("["):
			name := p.next()
			p.failed = p.failed || name[0] != '\''
			names = append(names, strings.Trim(name, "'"))
			p.expect("]")
		default:
			return names
		}
	}
}

// call supports just enough functions to pass a job to a template as JSON. toJSON gives
// an unknown text that carries the value as its one item, and fromJSON takes it out again.
func call(function string, arguments []expression, names []string) expression {
	switch {
	case function == "always" || function == "success":
		return constant(booleans[true])
	case len(arguments) == 1 && strings.EqualFold(function, "toJSON"):
		return func(c *contexts) *yamldoc.Node {
			return &yamldoc.Node{Kind: yamldoc.String, Text: shell.Unknown, Items: []*yamldoc.Node{arguments[0](c)}}
		}
	case len(arguments) == 1 && strings.EqualFold(function, "fromJSON"):
		return func(c *contexts) *yamldoc.Node {
			if encoded := arguments[0](c); encoded.Is(yamldoc.String) && len(encoded.Items) == 1 {
				return descend(encoded.Items[0], names)
			}
			return unknown
		}
	}
	return constant(unknown)
}

func reference(context string, names []string) expression {
	if len(names) == 0 {
		return constant(unknown)
	}
	if context == "github" && len(names) > 2 && names[0] == "event" && names[1] == "inputs" {
		context, names = "inputs", names[2:]
	}
	return func(c *contexts) *yamldoc.Node {
		switch {
		case context == "inputs":
			return descend(c.inputs(names[0]), names[1:])
		case context == "env":
			return c.env(names[0])
		case context == "runner" && slices.Equal(names, []string{"name"}):
			return text(c.node)
		case context == "job", context == "matrix" && c.matrixName == "":
			return descend(c.job, names)
		case context == "matrix" && names[0] == c.matrixName:
			return descend(c.job, names[1:])
		}
		return unknown
	}
}

func descend(value *yamldoc.Node, names []string) *yamldoc.Node {
	for _, name := range names {
		if !isKnown(value) {
			return unknown
		}
		value = value.Get(name)
	}
	return value
}

func isTruthy(value *yamldoc.Node) bool {
	if value.Is(yamldoc.String) {
		return value.Text != ""
	}
	return asNumber(value) != 0
}

// isEqual ignores case, and compares values of different kinds as numbers.
func isEqual(a, b *yamldoc.Node) bool {
	if a.Is(yamldoc.String) && b.Is(yamldoc.String) {
		return strings.EqualFold(a.Text, b.Text)
	}
	return asNumber(a) == asNumber(b)
}

func asNumber(value *yamldoc.Node) float64 {
	switch {
	case value.Is(yamldoc.Bool) && value.Text == "true":
		return 1
	case value.Is(yamldoc.Bool), asText(value) == "":
		return 0
	}
	if n, err := strconv.ParseFloat(value.Text, 64); err == nil {
		return n
	}
	return math.NaN()
}
