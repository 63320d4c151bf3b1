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
// PostgreSQL and SQLite drivers.
//
// docs/yaml.md is the reference, and importer.schema.json in this directory is a
// JSON Schema for editors.
package spec
