// Package web serves imports over HTTP: a JSON API, and pages on which people
// upload sheets and follow them.
//
//	handler, err := web.NewHandler(client, web.Options{}, products, orders)
//	...
//	mux.Handle("/admin/imports/", requireLogin(http.StripPrefix("/admin/imports", handler)))
//
// The handler runs steps only for a dry run; an import takes a [workflow.Worker],
// in this process or another. No request depends on an earlier one, so any number
// of processes may serve the same Redis.
//
// # Mounting
//
// Strip the mount prefix before the handler sees the request, with
// [http.StripPrefix] or in a reverse proxy. Links and redirects are relative, so
// the handler need not know the prefix. The API is under api/ and describes
// itself at api/openapi.yaml.
//
// # Access
//
// The handler authenticates nobody: put it behind your own login. It refuses
// writes that a browser sends from another origin, so a session cookie is enough.
// With [Options.Tenant] each request sees one tenant's imports and no others.
// [Options.Authorize] decides who may do what, and [Options.Params] which
// parameters an upload has, whatever its form says.
//
// # Timeouts
//
// Keep your server's timeouts. Uploads, downloads and event streams replace them
// with their own, which is a minute without progress, and event streams end when
// the server shuts down. For that, middleware that wraps the
// [http.ResponseWriter] needs an Unwrap method; see [http.ResponseController].
package web
