package spec

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/httpstep"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/internal/sqlrun"
)

// mappings has the loader's keys under the schema's name for each kind of mapping.
var mappings = map[string]fields{
	"":                      new(file).fields(),
	"/$defs/column":         columnFields(&importer.Column{}),
	"/$defs/rule":           new(rule).fields(),
	"/$defs/step":           new(step).fields(),
	"/$defs/action":         actionFields(),
	"/$defs/upsert":         upsertFields(&sqlrun.Upsert{}),
	"/$defs/sync":           new(action).syncFields(&sqlrun.Sync{}),
	"/$defs/http":           new(step).httpFields(),
	"/$defs/undo_request":   undoFields(&httpstep.Request{}),
	"/$defs/source":         sourceFields(&importer.Source{}),
	"/$defs/lookup":         lookupFields(&sqlrun.Lookup{}),
	"/$defs/missing":        missingFields(&sqlrun.Missing{}),
	"/$defs/auth":           authFields(&httpstep.Auth{}),
	"/$defs/reject":         rejectFields(&httpstep.Reject{}),
	"/$defs/notification":   new(notification).fields(),
	"/$defs/notify_request": requestFields(&httpstep.Request{}),
}

// actionFields leaves out missing, which is always a step of its own.
func actionFields() fields {
	f := new(action).fields()
	delete(f, "missing")
	return f
}

func schema(t *testing.T, pointer string) *jsonschema.Schema {
	t.Helper()
	s, err := jsonschema.NewCompiler().Compile("importer.schema.json#" + pointer)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func validate(t *testing.T, data []byte) error {
	t.Helper()
	root, err := parseTree(data)
	if err != nil {
		t.Fatal(err)
	}
	text, err := root.json()
	if err != nil {
		t.Fatal(err)
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return schema(t, "").Validate(value)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSchemaAndDocsHaveTheLoadersKeys(t *testing.T) {
	docs := string(read(t, "../../docs/yaml.md")) + string(read(t, "../../docs/http-steps.md"))
	for pointer, f := range mappings {
		s, want := schema(t, pointer), slices.Sorted(maps.Keys(f))
		if got := slices.Sorted(maps.Keys(s.Properties)); !slices.Equal(got, want) || s.AdditionalProperties != false {
			t.Errorf("#%s has the keys %v, and the loader %v", pointer, got, want)
		}
		for _, key := range want {
			if !strings.Contains(docs, "`"+key+"`") {
				t.Errorf("the docs lack the key %s", key)
			}
		}
	}
}

func TestEverySettingOfGoHasAKey(t *testing.T) {
	goOnly := strings.Fields("Run RunRows UndoRows RowsPerCall Action DryRun AroundSave Finish OnStateChange Convert")
	renamed := map[string]string{
		"UnknownInto": "unknown_columns", "NumberRepeats": "repeats", "NoCreate": "create", "NoUpdate": "update",
		"OneAtATime": "one_at_a_time", "ReturningAs": "returning",
		"Lookups": "columns", "Add": "columns", "ParentLookups": "parent",
	}
	for typ, pointers := range map[reflect.Type][]string{
		reflect.TypeFor[importer.Config[struct{}]](): {""},
		reflect.TypeFor[importer.Column]():           {"/$defs/column"},
		reflect.TypeFor[importer.Step[struct{}]]():   {"/$defs/step"},
		reflect.TypeFor[httpstep.Request]():          {"/$defs/http", "/$defs/step"},
		reflect.TypeFor[sqlstep.Upsert]():            {"/$defs/upsert", "/$defs/action"},
		reflect.TypeFor[sqlstep.Sync]():              {"/$defs/sync", "/$defs/action"},
	} {
		for field := range typ.Fields() {
			key := strings.ToLower(regexp.MustCompile(`([a-z])([A-Z])`).ReplaceAllString(field.Name, "${1}_$2"))
			key = cmp.Or(renamed[field.Name], key)
			found := slices.ContainsFunc(pointers, func(pointer string) bool { return mappings[pointer][key] != nil })
			if !found && !slices.Contains(goOnly, field.Name) {
				t.Errorf("%s.%s has no key %s", typ, field.Name, key)
			}
		}
	}
}

func TestSchemaAndLoaderRefuseAlike(t *testing.T) {
	for _, rest := range []string{
		"columns: [{title: A}]",
		"columns: [{name: a, type: money}]",
		"columns: [{name: a, required: 1}]",
		"columns: [a]\nworkflow: [{name: a}]",
		"columns: [a]\nworkflow: [{sql: SELECT 1, http: {url: 'http://x'}}]",
		"columns: [a]\nworkflow: [{sql: SELECT 1, timeout: 5}]",
		"columns: [a]\nworkflow: [{sql: SELECT 1, rate: 5/day}]",
		"columns: [a]\nworkflow: [{http: {method: GET}}]",
		"columns: [a]\nworkflow: [{upsert: {table: t, columns: [a]}}]",
		"columns: [a]\nworkflow: [{upsert: {table: t, key: a, columns: {b: {text: x}}}}]",
	} {
		data := []byte("name: x\n" + rest)
		if _, err := parse(data); err == nil || validate(t, data) == nil {
			t.Errorf("%s\nthe loader says %v, and the schema %v", rest, err, validate(t, data))
		}
	}
}

var shownImporter = regexp.MustCompile("(?s)```yaml\r?\n(name:.*?)```")

func TestFixturesAndDocsLoadAndFitTheSchema(t *testing.T) {
	check := func(name string, data []byte) {
		if _, err := Parse(name, data); err != nil {
			t.Errorf("%v, in:\n%s", err, data)
		} else if err := validate(t, data); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	fixtures, _ := filepath.Glob("../../fixtures/*.yaml")
	for _, path := range fixtures {
		check(path, read(t, path))
	}
	top, _ := filepath.Glob("../../*.md")
	docs, _ := filepath.Glob("../../docs/*.md")
	shown := 0
	for _, path := range append(top, docs...) {
		for _, block := range shownImporter.FindAllSubmatch(read(t, path), -1) {
			check("a block of "+path, block[1])
			shown++
		}
	}
	if len(fixtures) < 2 || shown < 5 {
		t.Errorf("found only %d fixtures and %d importers in the docs", len(fixtures), shown)
	}
}
