package scope

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// Kind is what a name refers to.
type Kind int

// The kinds.
const (
	Column    Kind = iota
	Item           // item
	ItemField      // item.FIELD
	Index          // index
	Output         // NAME, or output.NAME where a column has the same name
	RecordID       // record_id
	RowNumber      // row
	ImportID       // import.id
	Tenant         // import.tenant
	Param          // params.NAME
	Reply          // reply, or reply.PATH
)

// Ref is a resolved name.
type Ref struct {
	Name string // as written
	Kind Kind
	// Type is "" for an output, whose type is known only with its value.
	Type record.Type
	// Column is an index into Plan.Columns: the column itself, or the list that
	// an Item or ItemField comes from. For other kinds it is -1.
	Column int

	key  string // the name of the field, output or parameter
	once bool   // the column is read once for a whole group
}

// Ref resolves a name. Its error is an [*Error].
func (s *Scope) Ref(name string) (Ref, error) {
	ref, err := s.resolve(name)
	switch {
	case err != nil:
	case s.hasNoRow() && ref.Kind != ImportID && ref.Kind != Tenant && ref.Kind != Param && !s.setsOutput(ref):
		return Ref{}, &Error{Name: name, Message: fmt.Sprintf(
			"%q belongs to a row, and a step with once has none; it has import.id, import.tenant and params.NAME", name)}
	case ref.Kind == Column:
		s.noteRead(ref.Column)
		ref.once = s.readsOnce()
	case ref.Kind == Param && !slices.Contains(s.plan.Params, ref.key):
		s.plan.Params = append(s.plan.Params, ref.key)
	}
	return ref, err
}

// hasNoRow reports whether the step runs once for the import, and names no row's key either.
func (s *Scope) hasNoRow() bool { return s.step != nil && s.step.Once && !s.step.Retires }

// setsOutput reports whether the name is one that the step gives a value itself.
func (s *Scope) setsOutput(ref Ref) bool {
	return ref.Kind == Reply || ref.Kind == RecordID || ref.Kind == Output && slices.Contains(s.step.Outputs, ref.key)
}

func (s *Scope) resolve(name string) (Ref, error) {
	prefix, key, dotted := strings.Cut(name, ".")
	if s.reply && prefix == "reply" {
		return Ref{Name: name, Kind: Reply, Column: -1, key: key}, nil
	}
	refs := s.refs()
	named := func(r Ref) bool { return r.Name == name }
	if i := slices.IndexFunc(refs, named); i >= 0 {
		if kind := refs[i].Kind; (kind == Item || kind == Index) && s.plan.Column(name) >= 0 {
			return Ref{}, &Error{Name: name, Message: fmt.Sprintf(
				"%q is both a column and a name that each defines; rename the column and keep its header as the title", name)}
		}
		return refs[i], nil
	}
	switch {
	case prefix == "params" && key != "":
		return Ref{Name: name, Kind: Param, Type: record.Text, Column: -1, key: key}, nil
	case prefix == "output" && key != "" && (s.anyOutputs() || slices.Contains(s.outputs(), key)):
		return Ref{Name: name, Kind: Output, Column: -1, key: key}, nil
	case !dotted && name != "" && name != "item" && name != "index" && s.anyOutputs():
		return Ref{Name: name, Kind: Output, Column: -1, key: name}, nil
	}
	return Ref{}, &Error{Name: name, Message: fmt.Sprintf("unknown name %q%s", name, s.advice(name, refs))}
}

// refs lists the names that are known in advance. Of two alike the first counts.
func (s *Scope) refs() []Ref {
	var refs []Ref
	add := func(name string, kind Kind, typ record.Type, column int, key string) {
		refs = append(refs, Ref{Name: name, Kind: kind, Type: typ, Column: column, key: key})
	}
	if s.list >= 0 {
		list := &s.plan.Columns[s.list]
		if list.Wide == nil {
			add("item", Item, record.Text, s.list, "")
		}
		for _, field := range list.Fields() {
			typ := record.Text
			if list.Wide != nil && field == plan.ValueField {
				typ = list.Wide.Type
			}
			add("item."+field, ItemField, typ, s.list, field)
		}
	}
	if s.Repeats() {
		add("index", Index, record.Integer, -1, "")
	}
	if s.step != nil || s.parsing {
		for i := range s.plan.Columns {
			add(s.plan.Columns[i].Name, Column, s.plan.Columns[i].Type, i, "")
		}
	}
	if s.step != nil {
		add("record_id", RecordID, record.Text, -1, "")
		for _, name := range s.outputs() {
			add(name, Output, "", -1, name)
		}
	}
	if s.step != nil || s.parsing {
		add("row", RowNumber, record.Integer, -1, "")
	}
	if !s.parsing {
		add("import.id", ImportID, record.Text, -1, "")
	}
	add("import.tenant", Tenant, record.Text, -1, "")
	return refs
}

func (s *Scope) steps() []*plan.Step {
	if s.step == nil {
		return nil
	}
	return append(slices.Clip(s.plan.Steps), s.step)
}

func (s *Scope) outputs() (names []string) {
	for _, step := range s.steps() {
		names = append(names, step.Outputs...)
	}
	return names
}

func (s *Scope) anyOutputs() bool {
	return slices.ContainsFunc(s.steps(), func(step *plan.Step) bool { return step.AnyOutputs })
}

func (s *Scope) advice(name string, refs []Ref) string {
	switch prefix, _, _ := strings.Cut(name, "."); {
	case s.step == nil && !s.parsing:
		return "; there is no row here, only import.id, import.tenant and params.NAME"
	case strings.EqualFold(name, "null"):
		return "; in a condition a blank is written nil"
	case prefix == "item" && s.rows:
		return "; with each: rows, name the row's columns themselves"
	case prefix == "item" && s.list < 0, name == "index":
		return "; it needs each, with a list column"
	case prefix == "item" && s.plan.Columns[s.list].Wide != nil:
		return "; an element has item." + strings.Join(s.plan.Columns[s.list].Fields(), ", item.")
	case prefix == "item" && s.plan.Columns[s.list].Element == nil:
		return fmt.Sprintf("; give column %q an element pattern with named groups", s.plan.Columns[s.list].Name)
	}
	var names []string
	for _, r := range refs {
		if !slices.Contains(names, r.Name) {
			names = append(names, r.Name)
		}
	}
	for i := range s.plan.Columns {
		c := &s.plan.Columns[i]
		isName := func(header string) bool { return plan.FoldHeader(header) == plan.FoldHeader(name) }
		if slices.ContainsFunc(c.Headers(), isName) {
			return fmt.Sprintf("; did you mean %q?", c.Name)
		}
	}
	return cmp.Or(suggest.Hint(name, names), "; the names here are "+strings.Join(names, ", ")+" and params.NAME")
}

// Get returns the name's value. A column that is blank or absent gives its default.
func (r *Ref) Get(at At) Value {
	v := Value{Type: r.Type}
	switch r.Kind {
	case Column:
		v.Text = at.Import.Value(at.rowFor(r.Column, r.once), r.Column)
	case Item:
		v.Text = at.Item
	case ItemField:
		v.Text = at.Import.Plan.Columns[r.Column].Field(at.Item, r.key)
	case Index:
		v.Text = strconv.Itoa(at.Index)
	case Output:
		o, _ := at.Call.Output(r.key)
		v = Value{o.Value, cmp.Or(o.Type, record.Text)}
	case RecordID:
		v.Text = at.Call.RecordID()
	case RowNumber:
		v.Text = strconv.Itoa(at.Row.Number)
	case ImportID:
		v.Text = at.Import.ID
	case Tenant:
		v.Text = at.Import.Tenant
	case Param:
		v.Text = at.Import.Params[r.key]
	case Reply:
		v = at.Reply(r.key)
	}
	return v
}

// Absent reports whether the name reads a column that the file lacks. Such a
// column may still have a default.
func (r *Ref) Absent(imp *plan.Import) bool { return r.Column >= 0 && !imp.Has(r.Column) }

// Given reports whether the name has a value that is neither blank nor a default.
func (r *Ref) Given(at At) bool {
	if r.Kind == Column {
		return r.Cell(&at) != ""
	}
	return r.Get(at).Text != ""
}

// Cell returns what the file has in a column. It is "" for a blank, and for a name of another kind.
func (r *Ref) Cell(at *At) string {
	if r.Kind != Column {
		return ""
	}
	return at.Import.Given(at.rowFor(r.Column, r.once), r.Column)
}
