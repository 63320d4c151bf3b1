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
			if to = p.find(to+1, "FROM", "WHERE"); to == len(p) {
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
	if s.Returns = from <= to; !s.Returns {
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
func (s *Statement) readTarget(p phrase) map[int]string {
	var next int
	switch s.Verb {
	case "INSERT", "REPLACE":
		next = p.find(0, "INTO") + 1
	case "DELETE", "SELECT":
		next = p.find(0, "FROM") + 1
	case "UPDATE":
		if next = 1; p.at(1).is("OR") {
			next = 3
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
	if next++; p.at(next).is("AS") {
		next += 2
	}
	assigned := map[int]string{}
	readValues(p, next, assigned)
	if set := p.find(0, "SET"); set < len(p) {
		for _, a := range p[set+1 : p.find(set, "FROM", "WHERE", "RETURNING")].list() {
			if len(a) == 3 && a[1].is("=") && a[2].kind == param {
				assigned[a[2].at] = a[0].name()
			}
		}
	}
	return assigned
}

// readValues reads "(columns) VALUES (values), …" at from.
func readValues(p phrase, from int, assigned map[int]string) {
	names, next := p.inside(from)
	columns := names.list()
	for next = p.find(next, "VALUES"); p.at(next).is("VALUES", ",") && p.at(next+1).is("("); {
		var values phrase
		values, next = p.inside(next + 1)
		for i, value := range values.list() {
			if i < len(columns) && len(value) == 1 && value[0].kind == param {
				assigned[value[0].at] = columns[i].at(0).name()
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

func coalesced(p phrase, i int) bool {
	open := i - 1
	for open >= 0 && p[open].depth >= p[i].depth {
		open--
	}
	return p.at(open-1).is("coalesce", "ifnull") && p.at(i-1).is("(", ",") && p.at(i+1).is(",", "::")
}
