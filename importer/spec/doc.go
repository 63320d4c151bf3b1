// Package spec loads importers from YAML files.
//
//	name: products
//	database: ${DATABASE_URL}
//	key: sku
//	columns:
//	  - {name: sku, title: SKU, required: true}
//	  - {name: price, type: decimal, min: 0}
//	workflow:
//	  - upsert: {table: products, key: [sku], columns: [sku, price]}
//
// The result is an ordinary importer, whose steps are those of packages sqlstep
// and httpstep. Loading reads no environment variable and opens no connection:
// the process that runs a step does both. Importing this package links the
// drivers of all databases.
//
// [Load] reads a file, and [Parse] one that a program embeds. Either result can
// stand beside importers written in Go:
//
//	products, err := spec.Load("products.yaml")
//	worker, err := workflow.NewWorker(rdb, workflow.WorkerOptions{}, products, orders)
//
// A YAML importer owns its database connections, which it keeps for the life of
// the process, so load each file once. To use a pool or an HTTP client of your
// own, declare the importer in Go; the keys have the names of the Go fields.
//
// docs/yaml.md is the reference, and importer.schema.json in this directory is a
// JSON Schema for editors.
package spec
