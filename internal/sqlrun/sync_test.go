package sqlrun_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/workflow/workflowtest"
)

const orders = `
group_by: no
columns: ["no", sku, {name: qty, type: integer}, note]
workflow:
  - do:
      - upsert: {table: orders, key: number, columns: {number: "no"}, returning: id}
      - sync: {table: items, parent: {order_id: id}, each: rows, columns: [sku, qty, note] %s}
        when: qty > 0
`

func TestSyncOfAGroup(t *testing.T) {
	for name, c := range map[string]struct{ table, key, second string }{
		"declared key": {"id {serial},", ", key: sku", "A 5 gift; C 3 soon; D 1 -"},
		"no table key": {"", ", key: sku", "A 5 gift; C 3 soon; D 1 -"},
		"no key":       {"id {serial},", "", "A 1 gift; B 2 -; C 3 soon"}, // it fails rather than lose the note
	} {
		t.Run(name, func(t *testing.T) {
			onAll(t, func(t *testing.T, d *database) {
				d.exec(`CREATE TABLE orders (id {serial}, number text UNIQUE);
					CREATE TABLE items (` + c.table + ` order_id integer REFERENCES orders (id),
						sku text NOT NULL, qty integer, note text)`)
				imp := d.load(fmt.Sprintf(orders, c.key))
				const first = "no,sku,qty,note / 1,A,1,gift / 1,B,2, / 1,C,3,soon"
				const lines = "SELECT sku, qty, note FROM items ORDER BY sku"
				wantRows(t, d.run(imp, first), "created", "created", "created")
				wantRows(t, d.run(imp, first), "unchanged", "unchanged", "unchanged")
				before := d.query("SELECT * FROM items ORDER BY sku")

				r := d.run(imp, "no,sku,qty / 1,A,5 / 1,B,0 / 1,C,3 / 1,D,1")
				d.want(lines, c.second)
				r.Revert()
				d.want("SELECT * FROM items ORDER BY sku", before)

				const blank = "sku is blank, but items needs a value"
				if c.key == "" {
					wantRows(t, d.run(imp, "no,sku,qty / 2,A,5 / 2,,1"), blank, blank)
					d.want("SELECT number FROM orders", "1")
				}
			})
		})
	}
}

func TestSyncOfAList(t *testing.T) {
	onBoth(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE parts (kit text, part text, qty numeric, since text, PRIMARY KEY (kit, part))")
		imp := d.load(`
columns:
  - kit
  - {name: parts, type: list, separator: "|", element: '(?P<sku>\w+) x (?P<qty>.+)', default: STD x 1}
workflow:
  - sync: {table: parts, parent: kit, each: parts, columns: {part: item.sku, qty: item.qty}}
`)
		const parts = "SELECT kit, part, qty * 100 = 250, since FROM parts ORDER BY 1, 2"
		wantRows(t, d.run(imp, "kit,parts / K,A x 1 / L, / K,A x 2.50|B x 1"), "created", "created", "updated")
		d.exec("UPDATE parts SET since = 'long'")
		before := d.query(parts)
		wantRows(t, d.run(imp, "kit,parts / K,B x 1.0|A x 2.5 / K, / M,A x 1|A x 2"),
			"unchanged", "unchanged", `kit "M" with parts "A" is listed twice, or is already in parts`)
		d.want(parts, before)
		// The table's key tells that this is the same child.
		wantRows(t, d.run(imp, "kit,parts / K,A x 3"), "updated")
		d.want("SELECT part, qty, since FROM parts WHERE kit = 'K'", "A 3 long")
	})
}

// Whatever sheets come, the tables follow a model, and reverting the imports in
// reverse order passes through the same states again.
func TestImportsAndRevertsFollowAModel(t *testing.T) {
	t.Parallel()
	d := sqlite(t)
	d.exec("CREATE TABLE kits (k text PRIMARY KEY, v text); CREATE TABLE parts (k text REFERENCES kits, p text)")
	imp := d.load(`
columns: [k, v, {name: parts, type: list, separator: "|"}]
workflow:
  - item_size: 30
    do:
      - upsert: {table: kits, key: k, columns: v}
      - sync: {table: parts, parent: k, each: parts, columns: {p: item}}
`)
	const state = "SELECT k, v, (SELECT string_agg(p, '|' ORDER BY p) FROM parts WHERE k = kits.k) FROM kits ORDER BY k"
	random := rand.New(rand.NewPCG(1, 2))
	oneOf := func(options ...string) string { return options[random.IntN(len(options))] }
	model, states := map[string][2]string{}, []string{""}
	var results []*workflowtest.Result
	for range 6 {
		csv := "k,v,parts"
		for range 1 + random.IntN(30) {
			row := [3]string{oneOf("a", "b", "c", "d", "e"), oneOf("", "x", "y"), oneOf("", "p", "p|p", "p|q", "q|r|r")}
			csv += " / " + strings.Join(row[:], ",")
			model[row[0]] = [2]string{cmp.Or(row[1], model[row[0]][0], "-"), cmp.Or(row[2], "-")}
		}
		var want []string
		for _, k := range slices.Sorted(maps.Keys(model)) {
			want = append(want, k+" "+model[k][0]+" "+model[k][1])
		}
		results, states = append(results, d.run(imp, csv)), append(states, strings.Join(want, "; "))
		d.want(state, states[len(states)-1])
	}
	for i, r := range slices.Backward(results) {
		r.Revert()
		d.want(state, states[i])
	}
}
