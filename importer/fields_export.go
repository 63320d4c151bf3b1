package importer

import (
	"encoding"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/record"
)

// values is the reverse of fill, for exports.
func (fs fields) values(p *plan.Plan, from reflect.Value) ([]string, error) {
	values := make([]string, len(p.Columns))
	for i, f := range fs {
		var err error
		if c := &p.Columns[i]; c.Wide != nil {
			values[i], err = canonicalWide(from.FieldByIndex(f.Index), c)
		} else {
			values[i], err = canonical(from.FieldByIndex(f.Index), c.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return values, nil
}

func canonical(v reflect.Value, typ record.Type) (string, error) {
	v = reflect.Indirect(v)
	switch {
	case !v.IsValid() || v.Type() == timeType && v.IsZero():
		return "", nil
	case v.Type() == timeType:
		t, _ := reflect.TypeAssert[time.Time](v)
		return t.Format(typ.TimeLayout()), nil
	case unmarshals(v.Type()):
		return marshal(v)
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10), nil
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10), nil
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, v.Type().Bits()), nil
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool()), nil
	case v.Kind() == reflect.String:
		return v.String(), nil
	case v.Kind() == reflect.Slice:
		elements := make([]string, v.Len())
		for i := range elements {
			var err error
			elements[i], err = canonical(v.Index(i), record.Text)
			if err != nil {
				return "", err
			}
		}
		return strings.Join(elements, record.ElementSeparator), nil
	}
	return marshal(v)
}

func marshal(v reflect.Value) (string, error) {
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	marshaler, ok := reflect.TypeAssert[encoding.TextMarshaler](pointer)
	if !ok {
		return "", fmt.Errorf("%s needs a MarshalText method to be exported", v.Type())
	}
	text, err := marshaler.MarshalText()
	return string(text), err
}

// canonicalWide returns the value of a slice of structs whose column has many headers.
func canonicalWide(slice reflect.Value, c *plan.Column) (string, error) {
	objects := make([]map[string]string, slice.Len())
	for i := range objects {
		objects[i] = map[string]string{}
		for _, name := range c.Fields() {
			f, _ := elementField(slice.Type().Elem(), name)
			typ, _ := columnType(f.Type)
			text, err := canonical(slice.Index(i).FieldByIndex(f.Index), record.Type(typ))
			if err != nil {
				return "", err
			}
			objects[i][name] = text
		}
	}
	return c.Literal(plan.EncodeJSON(objects))
}
