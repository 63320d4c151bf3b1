package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// features is a drawn importer.
type features struct {
	create, update bool // what the upsert may do
	addStock       bool // stock comes as a change
	clearPrice     bool
	defaultName    bool
	lookUpBrands   bool
	createBrands   bool
	tree           bool // rows name a parent, and are built in that order
	tags           bool // a list is synced
	tagsInBuild    bool // in the upsert's transaction, and not in a step of their own
	wideTags       bool // they come as a column each
	grouped        bool // a product is several rows, one for each size
	publish        bool // an HTTP step stands between the SQL steps
	bulk           bool
	retire         bool
	refresh        bool
	itemSize       int
}

func chance(random *rand.Rand, percent int) bool { return random.IntN(100) < percent }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawFeatures(random *rand.Rand) features {
	mode := pick(random, "both", "both", "both", "both", "create", "update")
	return features{
		create: mode != "update", update: mode != "create",
		addStock: chance(random, 30), clearPrice: chance(random, 40), defaultName: chance(random, 40),
		lookUpBrands: chance(random, 60), createBrands: chance(random, 50), tree: chance(random, 40),
		tags: chance(random, 70), tagsInBuild: chance(random, 50), wideTags: chance(random, 20),
		grouped: chance(random, 30), publish: chance(random, 60), bulk: chance(random, 40),
		retire: chance(random, 35), refresh: chance(random, 35), itemSize: pick(random, 0, 0, 1, 3),
	}
}

// The steps that an importer may have, in order.
const (
	build   = "build"
	publish = "publish"
	tagging = "tags"
	sizing  = "sizes"
	logging = "log"
	retire  = "retire"
	refresh = "refresh"
)

// mostRetired is the limit of the missing step.
const mostRetired = 4

func (f features) steps() []string {
	has := map[string]bool{
		build: true, publish: f.publish, tagging: f.tags && !f.tagsInBuild, sizing: f.grouped,
		logging: true, retire: f.retire, refresh: f.refresh,
	}
	all := []string{build, publish, tagging, sizing, logging, retire, refresh}
	return slices.DeleteFunc(all, func(step string) bool { return !has[step] })
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (f features) yaml(database, shop string) string {
	var y strings.Builder
	fmt.Fprintf(&y, "name: model\ndatabase: %q\nexclude: name == \"draft\"\n", database)
	y.WriteString(when(f.grouped, "group_by: sku\n") + when(!f.grouped, "key: sku\n"))
	y.WriteString("columns:\n  - {name: sku, required: true, case: upper}\n")
	y.WriteString("  - {name: name" + when(f.defaultName, ", default: unnamed") + "}\n")
	y.WriteString("  - {name: price, type: integer, blank: [N/A]}\n  - {name: stock, type: integer}\n")
	y.WriteString(when(f.lookUpBrands, "  - brand\n") + when(f.tree, "  - {name: parent, references: sku}\n"))
	y.WriteString(when(f.tags, "  - {name: tags, type: list"+when(f.wideTags, `, headers: 'Tag (?P<label>.+)'`)+"}\n"))
	y.WriteString(when(f.grouped, "  - {name: size, required: true}\n  - {name: qty, type: integer}\n"))
	y.WriteString("workflow:\n")
	for _, step := range f.steps() {
		fmt.Fprintf(&y, "  - name: %s\n", step)
		if f.itemSize > 0 && step != retire && step != refresh && step != publish {
			fmt.Fprintf(&y, "    item_size: %d\n", f.itemSize)
		}
		for line := range strings.Lines(f.stepYAML(step, shop)) {
			y.WriteString("    " + line)
		}
	}
	return y.String()
}

func (f features) stepYAML(step, shop string) string {
	syncTags := "sync: {table: tags, parent: {product_id: id}, each: tags, columns: {kind: {value: feed}, label: item" +
		when(f.wideTags, ".label") + "}}\n"
	switch step {
	case build:
		return when(f.tree, "order: references\n") + "do:\n  - " + f.upsertYAML() +
			when(f.tags && f.tagsInBuild, "  - "+syncTags)
	case publish:
		request := `{url: "` + shop + `/one", body: {sku: "{sku}"}}`
		if f.bulk {
			request = `{url: "` + shop + `/many", body: {items: {$each: records, sku: "{sku}"}}, records_per_request: 3, ` +
				`replies: results, reject: {when: "reply.ok == false", message: "{reply.error}"}}`
		}
		return "attempts: 1\nhttp: " + request + "\nundo: {url: \"" + shop + "/undo\"}\n"
	case tagging:
		return syncTags
	case sizing:
		return "sync: {table: sizes, parent: {product_id: id}, each: rows, columns: [size, qty]}\n"
	case logging:
		return "sql: INSERT INTO log (upload, sku) VALUES (:params.upload, :sku)\n" +
			"undo: DELETE FROM log WHERE upload = :params.upload AND sku = :sku\n"
	case retire:
		return fmt.Sprintf("missing: {table: products, key: [sku], set: {active: 0}, max: %d}\n", mostRetired)
	}
	return "once: true\nsql: INSERT INTO log (upload, sku) VALUES (:params.upload, '*')\n" +
		"undo: DELETE FROM log WHERE upload = :params.upload AND sku = '*'\n"
}

func (f features) upsertYAML() string {
	return "upsert: {table: products, key: [sku], returning: id, " +
		when(!f.create, "create: false, ") + when(!f.update, "update: false, ") + when(f.clearPrice, "clear: price, ") +
		"columns: {sku: sku, name: name, price: price, active: 1, " +
		when(f.lookUpBrands, "brand_id: {lookup: {name: brand}"+when(f.createBrands, ", create: true")+"}, ") +
		when(f.tree, "parent_id: {lookup: {sku: parent}}, ") +
		when(f.addStock, "stock: {add: stock}") + when(!f.addStock, "stock: stock") + "}}\n"
}
