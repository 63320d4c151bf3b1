package sqltext

func changesRows(p phrase) bool {
	for i, t := range p {
		locks := p.at(i-1).is("FOR", "KEY")
		if t.is("UPDATE", "DELETE", "MERGE") && !locks || t.is("REPLACE") && !p.at(i+1).is("(") {
			return true
		}
	}
	return false
}

// readOutputs takes a statement from its verb on.
func (s *Statement) readOutputs(p phrase) {
	from, to := p.find(0, "RETURNING")+1, len(p)
	if s.Verb == "SELECT" {
		from, to = 1, p.find(0, "FROM", "WHERE", "GROUP", "ORDER", "LIMIT", "UNION", "INTERSECT", "EXCEPT")
		for p.at(to - 1).is("DISTINCT") { // IS DISTINCT FROM
			to = p.find(to+1, "FROM", "WHERE")
			if to == len(p) {
				break
			}
		}
		if p.at(from).is("DISTINCT", "ALL") {
			from++
		}
		if p.at(from).is("ON") {
			_, from = p.inside(from + 1)
		}
	}
	s.Returns = from <= to
	if !s.Returns {
		return
	}
	s.Outputs = []string{}
	for _, column := range p[from:to].list() {
		if column.at(len(column) - 1).is("*") {
			s.Outputs = nil
			return
		}
		s.Outputs = append(s.Outputs, outputName(column))
	}
}

func outputName(column phrase) string {
	last, before := column.at(len(column)-1), column.at(len(column)-2)
	switch {
	case !last.isName():
		return ""
	case before.is("AS"):
		return last.name()
	case before.is("::"):
		return outputName(column[:len(column)-2])
	case last.is("END", "NULL", "TRUE", "FALSE"), before.is("AND", "OR", "NOT", "FROM"):
		return ""
	case len(column) == 1, before.is(".") && len(column) == 3, before.is(")"), before.kind != symbol:
		return last.name()
	}
	return ""
}

// readTarget takes a statement from its verb on. It returns the columns that are
// assigned a bare parameter, by the parameter's offset.
func (s *Statement) readTarget(p phrase) map[int]place {
	var next int
	switch s.Verb {
	case "INSERT", "REPLACE":
		next = 1
		for p.at(next).is("OR", "ABORT", "FAIL", "IGNORE", "REPLACE", "ROLLBACK", "LOW_PRIORITY", "HIGH_PRIORITY", "INTO") {
			next++
		}
	case "DELETE", "SELECT":
		next = p.find(0, "FROM") + 1
	case "UPDATE":
		next = 1
		if p.at(1).is("OR") {
			next = 3
		}
		for p.at(next).is("LOW_PRIORITY", "IGNORE") {
			next++
		}
	default:
		return nil
	}
	if p.at(next).is("ONLY") {
		next++
	}
	for ; p.at(next).isName(); next += 2 {
		if t := p[next]; t.kind == quotedName {
			s.Table += Quote(t.name())
		} else {
			s.Table += t.text
		}
		if !p.at(next + 1).is(".") {
			break
		}
		s.Table += "."
	}
	next++
	if p.at(next).is("AS") {
		next += 2
	}
	assigned := map[int]place{}
	readValues(p, next, assigned)
	readAssignments(assignments(p), assigned)
	s.afterTable = s.verb + next
	return assigned
}

// place is where a statement stores a value: in a column, or at a position among the table's.
type place struct {
	column   string
	position int
}

// assignments returns each "column = value" of a statement, which is given from its verb on.
func assignments(p phrase) []phrase {
	var all []phrase
	for i, t := range p {
		if t.depth == p[0].depth && (t.is("SET") || t.is("UPDATE") && p.at(i-2).is("DUPLICATE")) {
			end := p.find(i, "FROM", "WHERE", "RETURNING", "ON", "ORDER", "LIMIT")
			all = append(all, p[i+1:end].list()...)
		}
	}
	return all
}

func readAssignments(all []phrase, assigned map[int]place) {
	for _, a := range all {
		equals := a.find(0, "=")
		if equals == len(a) || !a.at(equals-1).isName() {
			continue
		}
		for _, at := range storedParams(a[equals+1:]) {
			assigned[at] = place{column: a[equals-1].name()}
		}
	}
}

// storedParams returns the offsets of the parameters that a value is made of unchanged:
// itself, or the arguments of coalesce.
func storedParams(value phrase) []int {
	if len(value) == 1 && value[0].kind == param {
		return []int{value[0].at}
	}
	var offsets []int
	if arguments, next := value.inside(1); value.at(0).is("coalesce", "ifnull") && next == len(value) {
		for _, argument := range arguments.list() {
			offsets = append(offsets, storedParams(argument)...)
		}
	}
	return offsets
}

// readValues reads "(columns) VALUES (values), …" at from.
func readValues(p phrase, from int, assigned map[int]place) {
	names, next := p.inside(from)
	columns := names.list()
	for next = p.find(next, "VALUES"); p.at(next).is("VALUES", ",") && p.at(next+1).is("("); {
		var values phrase
		values, next = p.inside(next + 1)
		for i, value := range values.list() {
			for _, at := range storedParams(value) {
				assigned[at] = place{position: i + 1}
				if i < len(columns) {
					assigned[at] = place{column: columns[i].at(0).name()}
				}
			}
		}
	}
}

func ordered(p phrase, i int) bool {
	for _, side := range []int{-1, 1} {
		operator, other := p.at(i+side), p.at(i+2*side)
		if operator.is("<", "<=", ">", ">=", "BETWEEN") || operator.is("=", "==", "<>", "!=") && other.kind == number {
			return true
		}
	}
	return p.at(i-1).is("AND") && p.at(i-3).is("BETWEEN")
}

// enclosing returns the position of the parenthesis within which the token at i is, or -1.
func enclosing(p phrase, i int) int {
	open := i - 1
	for open >= 0 && p[open].depth >= p[i].depth {
		open--
	}
	return open
}

var (
	arithmetic = []string{"+", "-", "*", "/", "%"}
	equality   = []string{"=", "==", "<>", "!="}
)

func coalesced(p phrase, i int) bool {
	return p.at(enclosing(p, i)-1).is("coalesce", "ifnull") && p.at(i-1).is("(", ",") && p.at(i+1).is(",", "::")
}

func textual(p phrase, i int) bool {
	before, after := p.at(i-1), p.at(i+1)
	if before.is("||", "LIKE", "GLOB") || after.is("||", "LIKE", "GLOB") {
		return true
	}
	if before.is(arithmetic...) || after.is(arithmetic...) {
		return false
	}
	open := enclosing(p, i)
	listed := p.at(open-1).is("IN") && p.at(open-2).isName() && before.is("(", ",")
	return listed || before.is(equality...) && p.at(i-2).isName() || after.is(equality...) && p.at(i+2).isName()
}
