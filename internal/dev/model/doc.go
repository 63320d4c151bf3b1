// Package model has the model-based test, where rowstep's features meet each other.
//
// A seed draws an importer, tables that already hold rows, and a sequence of uploads,
// dry runs, cancellations, retries, requeues, reverts and writes by the application.
// After each, a plain model in memory says what every table must hold and what must have
// become of every row. A second, smaller model does the same for large files.
//
//	make model                                   # many seeds on every database
//	go test ./internal/dev/model -run /sqlite -first 17 -seeds 1 -v   # one seed again
package model
