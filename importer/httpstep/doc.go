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
//	2xx                      the row goes on
//	401, 403, 407            the import pauses
//	429, 503, no connection  the import waits, as long as Retry-After says
//	other 4xx                the row fails, with the start of the reply
//	other 5xx, timeout       the row is tried again
//
// The step's Rate and Timeout apply to each request, and the importer's
// AroundSave wraps each. A dry run sends nothing. See docs/http-steps.md.
package httpstep
