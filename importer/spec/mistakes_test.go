package spec_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rowstep/rowstep/importer/spec"
)

const head = `name: parts
key: sku
columns:
  - {name: sku}
  - {name: price, type: decimal}
  - {name: tags, type: list}
`

// In each file, § marks the place that the error must give.
var mistakes = []struct{ file, want string }{
	{"§columns: [sku]", `an importer needs the key "name"`},
	{"§- name: parts", "expected a mapping"},
	{"name: §a b\ncolumns: [sku]", "name: must be 1 to 64"},
	{"name: parts\ncolumns: §[]", "needs at least one column"},
	{"name: parts\ncolumns: [sku]\nkey: [sku, §skuu]", `did you mean "sku"?`},
	{head + "§worklfow: []", `unknown key "worklfow"; did you mean "workflow"?`},
	{head + "§steps: []", `did you mean "workflow"?`},
	{head + "§colour: red", "the keys here are columns, database,"},
	{head + "§key: price", "already defined"},
	{head + "group_by: §tags", "is a list"},
	{head + "expiry: §7w", "a length of time such as"},
	{head + "unknown_columns: §ignor", `did you mean "ignore"?`},
	{head + "database: §oracle://x", "needs postgres://"},
	{head + "database: §${URL", "a variable is written"},
	{head + "---\n§name: other", "a file holds one importer"},
	{head + "introduction: §*intro", "no anchor &intro"},
	{head + "setup: CREATE TABLE §${TABLE} (x text)", "is read only in database and in requests"},

	{head + "  - {name: größe, title: Größe, §requird: true}", `did you mean "required"?`},
	{head + "  - {name: a, hint: red, §green or blue}", "put a text that has a comma in quotes"},
	{head + "  - {§title: Stock}", `a column needs the key "name"`},
	{head + "  - {name: §sku}", "is declared twice"},
	{head + "  - name: a\n    type: §intger  # a slip", `did you mean "integer"?`},
	{head + "  - {name: a, type: §int}", `did you mean "integer"?`},
	{head + "  - name: a\n    type: list\n    separator: §|\n  - b", "for the character itself, put it in quotes"},
	{"name: parts\ncolumns:\n  §sku: text", `start each entry as "- name: sku"`},
	{head + "  - {name: a, required: §yes}", "needs true or false"},
	{head + "  - {name: a, type: integer, min: §1.5}", `column "a": min: "1.5" is not a valid integer`},
	{head + "  - {name: a, type: integer, allowed: [1, §two]}", "is not a valid integer"},
	{head + "  - {name: a, allowed: [x], default: §z}", "is not one of x"},
	{head + "  - {name: a, pattern: §'(x'}", "missing closing )"},
	{head + "  - {name: a, references: §price}", "is not the key column"},
	{head + "  - {name: a, title: §[x]}", "title: needs a single value, not a list"},

	{head + "validate: [{when: price > §cost, reject: x}]", `unknown name "cost"`},
	{head + "validate: [{when: price > 1, reject: x, column: §prize}]", `did you mean "price"?`},
	{head + "validate: [{§when: price > 1}]", `needs the key "reject"`},

	{head + "workflow:\n  - §name: a", "a step needs one of sql, upsert, sync, missing, do, http"},
	{head + "workflow:\n  - {sql: SELECT 1, §http: {url: 'http://x'}}", "either sql or http"},
	{head + "workflow:\n  - {name: a, sql: SELECT 1}\n  - §sql: SELECT 2", "needs a name, unless it is the only one"},
	{head + "workflow:\n  - {name: a, sql: SELECT 1}\n  - {name: §a, sql: SELECT 2}", "used by an earlier step"},
	{head + "workflow:\n  - {sql: SELECT 1, attempts: §0}", "a whole number from 1"},
	{head + "workflow:\n  - {sql: SELECT 1, item_size: §100001}", "must be from 1 to"},
	{head + "workflow:\n  - {do: [{sql: SELECT 1}], §each: tags}", "belongs to one of the actions"},
	{head + "workflow:\n  - do: [{§http: {url: 'http://x'}}]", "a step of its own"},

	{head + "workflow:\n  - sql: UPDATE t SET a = ':skuu', b = §:skuu", `did you mean "sku"?`},
	{head + "workflow:\n  - sql:\n    - SELECT 1\n    - |\n      UPDATE t -- größe\n" +
		"         SET a = :sku,\n\n             b = §:prise\n", `did you mean "price"?`},
	{head + "workflow:\n  - sql: UPDATE t\n      SET a = :sku,\n          b = §:prise\n    name: x",
		`did you mean "price"?`},
	{head + "workflow:\n  - sql: >\n      UPDATE t\n      SET b = §:prise\n    name: x", `did you mean "price"?`},
	{head + "workflow:\n  - sql: \"UPDATE \\\"t\\\"\n      SET b = §:prise\"", `did you mean "price"?`},
	{head + "workflow:\n  - {sql: SELECT 1, undo: 'DELETE FROM t WHERE a = ''x'' AND b = §:id'}", `unknown name "id"`},
	{head + "workflow:\n  - when: price > 0 and §tag != nil\n    do: [{sql: SELECT 1}]", `did you mean "tags"?`},
	{head + "workflow:\n  - do:\n    - sql: SELECT 1\n    - {sql: SELECT 2, when: §price}", "not true or false"},
	{head + "workflow:\n  - upsert: {table: t, key: sku, columns: [sku, §prise]}", `did you mean "price"?`},
	{head + "workflow:\n  - upsert: {table: t, key: sku, columns: {sku: sku, state: §active}}", "{value: active}"},
	{head + "workflow:\n  - upsert: {table: t, key: sku, columns: [sku, price], clear: [price, §cost]}", "cost"},
	{head + "workflow:\n  - upsert: {§key: sku, columns: [sku]}", "table"},
	{head + "workflow:\n  - {upsert: {table: t, key: sku}, §undo: SELECT 1}", "undo themselves"},
	{head + "workflow:\n  - sync: {table: t, parent: sku, each: §tag, columns: {tag: item}}", `did you mean "tags"?`},
	{head + "setup:\n  - SELECT 1\n  - DELETE FROM t WHERE sku = §:sku",
		"setup: unknown name \"sku\"; there is no row here"},
	{head + "export: SELECT sku FROM t WHERE shop = §:tenant", "import.tenant"},

	{head + "workflow:\n  - http: {url: \"${URL}/sk/§{sk}\"}", `url: unknown name "sk"; did you mean "sku"?`},
	{head + "workflow:\n  - http: {url: §\"https://{sku}/\"}", "path or the query only"},
	{head + "workflow:\n  - http: {url: 'http://x', rate: §fast}", "is not a rate"},
	{head + "workflow:\n  - {rate: 1/s, http: {url: 'http://x', §rate: 2/s}}", "also given on line 8"},
	{head + "workflow:\n  - http: {url: 'http://x', §when: price > 0}", "put it beside http"},
	{head + "workflow:\n  - http: {url: 'http://x', headers: {A: a, X.Y: '§{skuu}'}}", "headers.X.Y: unknown name"},
	{head + "workflow:\n  - http:\n      url: http://x\n      body: {a: [1, 'is §{prise}']}",
		`body: unknown name "prise"`},
	{head + "workflow:\n  - http:\n      url: http://x\n      body:\n        a: {§sku}", `put "{sku}" in quotes`},
	{head + "workflow:\n  - http: {url: 'http://x'}\n    undo: {url: 'http://x/§{id}'}", `undo.url: unknown name "id"`},
	{head + "workflow:\n  - http: {url: 'http://x'}\n    when: price §= 0", "write == to compare"},
	{head + "workflow:\n  - {sql: SELECT 1, when: price §is not null}", "write == nil or != nil"},
	{head + "workflow:\n  - {sql: SELECT 1, when: price != §null}", "a blank is written nil"},
	{head + "workflow:\n  - {sql: SELECT 1, when: price <§> 0}", "write != for"},
	{head + "workflow:\n  - {sql: SELECT 1, when: price > 0 §AND sku != nil}", "in lower case"},
	{head + "workflow:\n  - {sql: SELECT 1, when: price §>}", "ends too early"},
	{head + "workflow:\n  - {sql: SELECT 1, when: 'price > §${LEAST}'}", "params.NAME"},
}

func TestMistakesHaveTheirPlace(t *testing.T) {
	for _, tc := range mistakes {
		before, after, _ := strings.Cut(tc.file, "§")
		column := utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1
		at := fmt.Sprintf("parts.yaml:%d:%d: ", strings.Count(before, "\n")+1, column)
		for _, file := range []string{before + after, savedOnWindows(before + after)} {
			_, err := spec.Parse("parts.yaml", []byte(file))
			if text := fmt.Sprint(err); !strings.HasPrefix(text, at) || !strings.Contains(text, tc.want) {
				t.Errorf("%s\ngot  %s\nwant %s… %s", strings.TrimPrefix(tc.file, head), text, at, tc.want)
				break
			}
		}
	}
}

func savedOnWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestFilesThatAreNoImporter(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for file, want := range map[string]string{
		"":                               "x.yaml: the file is empty",
		"# nothing yet\n":                "x.yaml: the file is empty",
		"name: a\nintroduction: caf\xe9": "x.yaml:2:1: this line is not UTF-8",
		"name: a\ncolumns:\n\t- sku":     "indent with spaces",
		"name: a\ndatabase: {url: ${X}}": "in quotes",
		"name: \"\\d\"":                  "single quotes",
		"name: &a [*a]":                  "too large or too deep",

		laughs:                           "too large or too deep",
		strings.Repeat("[", 30_000):      "nested more than",
		strings.Repeat("- ", 30_000):     "nested more than",
		strings.Repeat("a: 1\n", 20_000): "more than 40000 keys",
		strings.Repeat("#\n", 600_000):   "larger than 1 MiB",
	} {
		if _, err := spec.Parse("x.yaml", []byte(file)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q: %v, want %s", file, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, tc := range mistakes {
		f.Add(strings.Replace(tc.file, "§", "", 1))
	}
	f.Fuzz(func(t *testing.T, file string) {
		imp, err := spec.Parse("x.yaml", []byte(file))
		if (imp == nil) == (err == nil) || err != nil && !strings.HasPrefix(err.Error(), "x.yaml:") {
			t.Errorf("got %v, %v", imp, err)
		}
	})
}
