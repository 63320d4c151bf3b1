package importer

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// fields moves values between a row and the user's struct. Field i holds the
// plan's column i.
type fields []field

type field struct {
	reflect.StructField
	column string
	set    setter
}

// A setter stores a value in canonical form that is not blank. Its error reads
// on from the value: "is too large".
type setter func(to reflect.Value, value string) error

var (
	decimalType = reflect.TypeFor[decimal.Decimal]()
	timeType    = reflect.TypeFor[time.Time]()

	errOutOfRange = errors.New("is out of range")
)

func pointedTo(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// unmarshals reports whether values of the type are made by its own UnmarshalText.
func unmarshals(t reflect.Type) bool {
	unmarshaler := reflect.TypeFor[encoding.TextUnmarshaler]()
	return t != decimalType && t != timeType && reflect.PointerTo(t).Implements(unmarshaler)
}

func columnType(t reflect.Type) (Type, bool) {
	if unmarshals(pointedTo(t)) {
		return Text, true
	}
	if pointedTo(t).Kind() != reflect.Slice {
		t = pointedTo(t)
	}
	zero := reflect.Zero(t)
	switch {
	case t == decimalType || zero.CanFloat():
		return Decimal, true
	case t == timeType:
		return Datetime, true
	case zero.CanInt() || zero.CanUint():
		return Integer, true
	case t.Kind() == reflect.String:
		return Text, true
	case t.Kind() == reflect.Bool:
		return Boolean, true
	case t.Kind() == reflect.Slice:
		return List, t.Elem().Kind() == reflect.String || t.Elem().Kind() == reflect.Struct || unmarshals(t.Elem())
	}
	return "", false
}

// attach makes the setters. A field that is narrower than its column's type
// gets a check, so that a value that does not fit fails its row when it is read.
func (fs fields) attach(p *plan.Plan) error {
	for i := range fs {
		f, c := &fs[i], &p.Columns[i]
		if c.Type != record.List {
			f.set = scalarSetter(f.Type, c.Type)
		} else {
			var err error
			f.set, err = listSetter(f.Type, c)
			if err != nil {
				return &plan.DeclarationError{Column: c.Name, Setting: "element", Err: err}
			}
		}
		if !narrow(f.Type) {
			continue
		}
		c.Fit = func(value string) (string, error) { return f.fit(c, value) }
		if c.Default != "" {
			if _, err := c.Fit(c.Default); err != nil {
				return &plan.DeclarationError{Column: c.Name, Setting: "default", Err: err}
			}
		}
	}
	return nil
}

// fit tries a value in the field. One that names a record is returned as its
// type spells it, so that two spellings of a UUID are one key.
func (f *field) fit(c *plan.Column, value string) (string, error) {
	tried := reflect.New(f.Type).Elem()
	if err := f.set(tried, value); err != nil {
		return "", err
	}
	if c.Identifies && c.Type == record.Text && unmarshals(pointedTo(f.Type)) {
		if spelled, err := marshal(reflect.Indirect(tried)); err == nil && spelled != "" {
			return spelled, nil
		}
	}
	return value, nil
}

// narrow reports whether a field of the type can refuse a value of its column's type.
func narrow(t reflect.Type) bool {
	switch zero := reflect.Zero(t); {
	case unmarshals(t):
		return true
	case t.Kind() == reflect.Pointer:
		return narrow(t.Elem())
	case t.Kind() == reflect.Slice:
		return t.Elem().Kind() == reflect.Struct || unmarshals(t.Elem())
	default:
		return zero.CanUint() || zero.CanFloat() || zero.CanInt() && t.Bits() < 64
	}
}

// blame adds the Go field's name to an error about its column.
func (fs fields) blame(err error) error {
	if declared, ok := errors.AsType[*plan.DeclarationError](err); ok {
		if i := slices.IndexFunc(fs, func(f field) bool { return f.column == declared.Column }); i >= 0 {
			return fmt.Errorf("field %s: %w", fs[i].Name, err)
		}
	}
	return err
}

func (fs fields) fill(to reflect.Value, imp *plan.Import, row *record.Row) {
	for i := range fs {
		if value := imp.Value(row, i); value != "" {
			if err := fs[i].set(to.FieldByIndex(fs[i].Index), value); err != nil {
				// The upload checked the value, but against another version of the importer.
				panic(fmt.Sprintf("field %s: %q %v", fs[i].Name, value, err))
			}
		}
	}
}

func scalarSetter(t reflect.Type, typ record.Type) setter {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		set := scalarSetter(t.Elem(), typ)
		return func(to reflect.Value, value string) error {
			to.Set(reflect.New(t.Elem()))
			return set(to.Elem(), value)
		}
	case unmarshals(t):
		return unmarshal
	case t == decimalType:
		return parseInto(decimal.NewFromString)
	case t == timeType:
		return parseInto(typ.Time)
	case t.Kind() == reflect.Int: // Atoi has a fast path
		return parseNumber(strconv.Atoi, func(to reflect.Value, n int) { to.SetInt(int64(n)) })
	case zero.CanInt():
		parse := func(s string) (int64, error) { return strconv.ParseInt(s, 10, t.Bits()) }
		return parseNumber(parse, reflect.Value.SetInt)
	case zero.CanUint():
		parse := func(s string) (uint64, error) { return strconv.ParseUint(s, 10, t.Bits()) }
		return parseNumber(parse, reflect.Value.SetUint)
	case zero.CanFloat():
		parse := func(s string) (float64, error) { return strconv.ParseFloat(s, t.Bits()) }
		return parseNumber(parse, reflect.Value.SetFloat)
	case t.Kind() == reflect.Bool:
		return func(to reflect.Value, value string) error { to.SetBool(value == "true"); return nil }
	default:
		return func(to reflect.Value, value string) error { to.SetString(value); return nil }
	}
}

// unmarshal calls the UnmarshalText of a user's type, which may panic on a text that it does not expect.
func unmarshal(to reflect.Value, value string) error {
	unmarshaler, _ := reflect.TypeAssert[encoding.TextUnmarshaler](to.Addr())
	if err := plan.Recover(func() error { return unmarshaler.UnmarshalText([]byte(value)) }); err != nil {
		return fmt.Errorf("is not valid; %s", wording.FirstLine(err.Error()))
	}
	return nil
}

func parseInto[V decimal.Decimal | time.Time](parse func(string) (V, error)) setter {
	return func(to reflect.Value, value string) (err error) {
		field, _ := reflect.TypeAssert[*V](to.Addr())
		*field, err = parse(value)
		return err
	}
}

func parseNumber[N int | int64 | uint64 | float64](parse func(string) (N, error), set func(reflect.Value, N)) setter {
	return func(to reflect.Value, value string) error {
		n, err := parse(value)
		if err != nil {
			return errOutOfRange
		}
		set(to, n)
		return nil
	}
}

func listSetter(t reflect.Type, c *plan.Column) (setter, error) {
	set := scalarSetter(t.Elem(), record.Text)
	if c.Wide != nil && t.Elem().Kind() != reflect.Struct {
		return nil, fmt.Errorf("with headers, it needs a slice of structs that have %s", strings.Join(c.Fields(), ", "))
	}
	if t.Elem().Kind() == reflect.Struct && (c.Fields() != nil || !unmarshals(t.Elem())) {
		var err error
		set, err = elementSetter(t.Elem(), c)
		if err != nil {
			return nil, err
		}
	}
	return func(to reflect.Value, value string) error {
		elements := record.Elements(value)
		to.Set(reflect.MakeSlice(t, len(elements), len(elements)))
		for i, element := range elements {
			if err := set(to.Index(i), element); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func elementField(t reflect.Type, group string) (reflect.StructField, bool) {
	return t.FieldByNameFunc(func(goName string) bool { return snakeCase(goName) == group })
}

// elementSetter fills a struct from the named groups of the column's element pattern.
func elementSetter(t reflect.Type, c *plan.Column) (setter, error) {
	if c.Fields() == nil {
		return nil, errors.New("a slice of structs needs an element tag with a named group for each field")
	}
	var setters []setter
	for _, name := range c.Fields() {
		f, found := elementField(t, name)
		typ := List
		if found && f.IsExported() {
			typ, found = columnType(f.Type)
		}
		if !found || typ == List {
			return nil, fmt.Errorf("%s has no exported field of a simple type for the group %q", t, name)
		}
		set := scalarSetter(f.Type, record.Type(typ))
		setters = append(setters, func(to reflect.Value, element string) error {
			value, err := record.Type(typ).Literal(c.Field(element, name))
			if err == nil && value != "" {
				err = set(to.FieldByIndex(f.Index), value)
			}
			if err != nil {
				return fmt.Errorf("has an invalid %s", name)
			}
			return nil
		})
	}
	return func(to reflect.Value, element string) error {
		for _, set := range setters {
			if err := set(to, element); err != nil {
				return err
			}
		}
		return nil
	}, nil
}
