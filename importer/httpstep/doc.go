// Package httpstep makes steps that call a web API for each record.
//
//	importer.Step[Product]{
//		Name: "event",
//		Rate: "20/s",
//		Action: httpstep.Do(nil, httpstep.Request{
//			URL:     "${SHOP_URL}/products/{sku}/publish",
//			Headers: map[string]string{"Authorization": "Bearer ${SHOP_TOKEN}"},
//			When:    "price > 0",
//		}),
//	}
//
// {sku} is a value of the row, escaped for its place; a cell can change neither
// the host nor another part of the path. ${SHOP_TOKEN} comes from the worker's
// environment and is kept out of every message.
//
// A request is sent at least once. Its Idempotency-Key header is the same on
// every attempt, so that a server can tell a repeat. The reply decides the rest:
//
//	2xx                      the row goes on, unless the JSON tells of errors
//	401, 403, 407, a login   the import pauses
//	429, 503, no connection  the import waits, as long as Retry-After says
//	other 4xx                the row fails, with the start of the reply
//	other 5xx, 408, timeout  the row is tried again
//
// With [Request.RecordsPerRequest] a request holds many records, each of which has
// its own outcome. [Auth] signs in by OAuth 2, and [Notify] tells a webhook how
// imports end.
//
// The step's Rate and Timeout apply to each request, and the importer's
// AroundSave wraps that of a record. A dry run sends nothing. See docs/http-steps.md.
package httpstep
