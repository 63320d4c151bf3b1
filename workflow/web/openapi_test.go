package web

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/rowstep/rowstep/internal/report/problem"
	"github.com/rowstep/rowstep/workflow"
)

type description struct {
	Paths      map[string]pathItem
	Components struct {
		Parameters map[string]parameter
		Responses  map[string]response
		Schemas    map[string]*schema
	}
}

type pathItem struct {
	Parameters             []parameter
	Get, Post, Put, Delete *operation
}

type operation struct {
	Parameters []parameter
	Responses  map[string]response
}

type parameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
}

type response struct {
	Ref     string `yaml:"$ref"`
	Content map[string]struct{ Schema *schema }
}

type schema struct {
	Ref        string `yaml:"$ref"`
	Type       string
	Enum       []string
	Required   []string
	Items      *schema
	Properties map[string]*schema
	AllOf      []*schema `yaml:"allOf"`
	Additional *schema   `yaml:"additionalProperties"`
}

func readDescription(t *testing.T) *description {
	t.Helper()
	data, err := files.ReadFile("openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var d description
	if err := yaml.Unmarshal(data, &d); err != nil {
		t.Fatal(err)
	}
	return &d
}

func (p pathItem) operations() map[string]*operation {
	all := map[string]*operation{"GET": p.Get, "POST": p.Post, "PUT": p.Put, "DELETE": p.Delete}
	maps.DeleteFunc(all, func(_ string, op *operation) bool { return op == nil })
	return all
}

func sameSet(t *testing.T, what string, described, served []string) {
	t.Helper()
	described, served = slices.Sorted(slices.Values(described)), slices.Sorted(slices.Values(served))
	if !slices.Equal(described, served) {
		t.Errorf("%s\ndescribed: %q\n   served: %q", what, described, served)
	}
}

func TestOpenAPIHasTheRoutesAndTheirParameters(t *testing.T) {
	d := readDescription(t)
	var described, served []string
	for name, item := range d.Paths {
		for method := range item.operations() {
			described = append(described, method+" "+name)
		}
	}
	for _, rt := range apiRoutes {
		served = append(served, rt.method+" "+rt.path)
		op := d.Paths[rt.path].operations()[rt.method]
		if op == nil {
			continue
		}
		in := map[string][]string{}
		for _, p := range slices.Concat(d.Paths[rt.path].Parameters, op.Parameters) {
			if p.Ref != "" {
				p = d.Components.Parameters[path.Base(p.Ref)]
			}
			in[p.In] = append(in[p.In], p.Name)
		}
		var wildcards []string
		for segment := range strings.SplitSeq(rt.path, "/") {
			if strings.HasPrefix(segment, "{") {
				wildcards = append(wildcards, strings.Trim(segment, "{}"))
			}
		}
		sameSet(t, "query of "+rt.path, in["query"], rt.params)
		sameSet(t, "wildcards of "+rt.path, in["path"], wildcards)
	}
	sameSet(t, "routes", described, served)
	sameSet(t, "upload", slices.Collect(maps.Keys(d.Components.Schemas["Upload"].Properties)),
		append([]string{"file"}, uploadFields...))
	sameSet(t, "states", d.Components.Schemas["State"].Enum, strings.Split(joinAll(states), ", "))
	sameSet(t, "row states", d.Components.Schemas["RowState"].Enum, strings.Split(joinAll(rowStates), ", "))
}

func TestOpenAPIHasTheJSONFields(t *testing.T) {
	d := readDescription(t)
	bodies := map[string]reflect.Type{
		"Status": reflect.TypeFor[workflow.Status](), "RowHistory": reflect.TypeFor[workflow.RowHistory](),
		"ImportList": reflect.TypeFor[importList](), "RowList": reflect.TypeFor[rowList](),
		"FailureList": reflect.TypeFor[failureList](), "DeadLetterList": reflect.TypeFor[deadLetterList](),
		"ImporterList": reflect.TypeFor[importerList](), "WorkerList": reflect.TypeFor[workerList](),
		"DryRun": reflect.TypeFor[dryRunResult](), "Health": reflect.TypeFor[health](),
		"Problem": reflect.TypeFor[problem.Document](),
	}
	used := map[string]bool{}
	for _, item := range d.Paths {
		for _, op := range item.operations() {
			for _, r := range op.Responses {
				if r.Ref != "" {
					r = d.Components.Responses[path.Base(r.Ref)]
				}
				for _, content := range r.Content {
					if content.Schema != nil {
						used[path.Base(content.Schema.Ref)] = true
					}
				}
			}
		}
	}
	sameSet(t, "bodies", slices.Collect(maps.Keys(used)), slices.Collect(maps.Keys(bodies)))
	for name, typ := range bodies {
		d.compare(t, name, d.Components.Schemas[name], typ)
	}
}

func (d *description) resolve(s *schema) *schema {
	if s != nil && s.Ref != "" {
		return d.Components.Schemas[path.Base(s.Ref)]
	}
	return s
}

// compare holds a schema to the Go type that is encoded in its place.
func (d *description) compare(t *testing.T, where string, s *schema, typ reflect.Type) {
	t.Helper()
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	want := map[reflect.Kind]string{
		reflect.String: "string", reflect.Int: "integer", reflect.Float64: "number", reflect.Bool: "boolean",
		reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}[typ.Kind()]
	if typ == reflect.TypeFor[time.Time]() {
		want = "string"
	}
	switch s = d.resolve(s); {
	case typ == reflect.TypeFor[json.RawMessage]():
	case s == nil || s.Type != want:
		t.Errorf("%s is described as %+v, but is a Go %s", where, s, typ)
	case want == "array":
		d.compare(t, where+"[]", s.Items, typ.Elem())
	case typ.Kind() == reflect.Map:
		d.compare(t, where+"{}", s.Additional, typ.Elem())
	case want == "object":
		d.compareFields(t, where, s, typ)
	}
}

func (d *description) compareFields(t *testing.T, where string, s *schema, typ reflect.Type) {
	t.Helper()
	properties, required := maps.Clone(s.Properties), s.Required
	for _, part := range s.AllOf {
		maps.Copy(properties, d.resolve(part).Properties)
		required = slices.Concat(required, d.resolve(part).Required)
	}
	var all, always []string
	for _, field := range reflect.VisibleFields(typ) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous || !field.IsExported() || name == "-" {
			continue
		}
		if all = append(all, name); options == "" {
			always = append(always, name)
		}
		d.compare(t, where+"."+name, properties[name], field.Type)
	}
	sameSet(t, "fields of "+where, slices.Collect(maps.Keys(properties)), all)
	sameSet(t, "required fields of "+where, required, always)
}
