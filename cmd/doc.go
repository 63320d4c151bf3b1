// Package cmd is rowstep's command line. One call gives a program every
// command, with its own importers available by name beside YAML ones:
//
//	func main() {
//		products, err := importer.New(importer.Config[Product]{Name: "products", Run: save})
//		if err != nil {
//			log.Fatal(err)
//		}
//		cmd.Main(products)
//	}
//
// Built as shop, that program can import a sheet by itself, or be the uploader
// and the workers around a Redis:
//
//	shop run products products.xlsx
//	shop worker --redis redis://127.0.0.1:6379
//	shop upload products products.xlsx --redis redis://127.0.0.1:6379 --wait
//
// A service that has its own main, or needs its own clean-up at exit, uses
// package workflow instead, which links no SQL driver and no command line.
package cmd
