// Package workflow runs importers. A [Client] submits sheets, watches imports and
// controls them; a [Worker] runs their steps. They meet in Redis, and may live in
// one process or in many.
//
// # In a service
//
// Give both the Redis client that the service already has:
//
//	worker, err := workflow.NewWorker(rdb, workflow.WorkerOptions{}, products)
//	go worker.Run(ctx)
//
//	client := workflow.NewClient(rdb, workflow.ClientOptions{})
//	status, err := client.Submit(ctx, products, upload, workflow.SubmitOptions{File: "products.xlsx"})
//	status, err = client.Wait(ctx, status.ID)
//
// Submit reads and validates the whole file before anything runs, and workers
// need nothing but Redis and the importer. Package web serves the same over HTTP.
// [Client.SubmitRows] takes rows from a query or an API instead of a file.
//
// # In a script
//
// [Client.Run] submits one sheet and works it in the calling process. On the
// store of package embedded it needs no server. [Client.Work] does the same for an
// import that has been resumed, retried or reverted. [Check] validates a sheet and
// needs no store at all.
//
// # What became of the rows
//
// A completed import may have failed rows: look at the [Status]. [Client.Rows]
// gives each row's outcome, [Client.Failures] groups them by cause, and
// [Client.WriteResults] writes a workbook that its author can correct and upload
// again. [Client.Retry] runs what did not succeed once more, and [Client.Revert]
// takes the import back.
//
// Wherever a method takes an import's ID, a unique prefix will do.
package workflow
