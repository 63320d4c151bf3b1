package web

import "net/http"

// A route is one method on one path. Where the path has an {id}, serve finds the
// import in request.status, and is not called for another tenant's.
type route struct {
	method, path string
	serve        func(*request) error
	// params are the query or form parameters that an API route takes.
	params []string
	// public routes say nothing of any import, and need no tenant.
	public bool
}

const (
	get  = http.MethodGet
	post = http.MethodPost
)

// apiRoutes are described in openapi.yaml.
var apiRoutes = []route{
	{method: get, path: "/healthz", serve: getHealth, public: true},
	{method: get, path: "/api/openapi.yaml", serve: getDescription, public: true},
	{method: get, path: "/api/importers", serve: answer(findImporters)},
	{method: get, path: "/api/importers/{name}/template", serve: getTemplate, params: []string{"format"}},

	{method: post, path: "/api/imports", serve: createImport},
	{method: get, path: "/api/imports", serve: answer(findImports),
		params: []string{"importer", "state", "tenant", "param", "q", "problems", "since", "before", "limit"}},
	{method: get, path: "/api/imports/{id}", serve: getImport},
	{method: http.MethodDelete, path: "/api/imports/{id}", serve: answerDelete},
	{method: get, path: "/api/imports/{id}/events", serve: streamEvents},
	{method: get, path: "/api/imports/{id}/rows", serve: answer(findRows),
		params: []string{"state", "q", "warned", "after", "limit"}},
	{method: get, path: "/api/imports/{id}/rows/{row}", serve: answer(findHistory)},
	{method: get, path: "/api/imports/{id}/failures", serve: answer(findFailures)},
	{method: get, path: "/api/imports/{id}/results", serve: getResults, params: []string{"format", "failed"}},

	{method: post, path: "/api/imports/{id}/pause", serve: control(Pause)},
	{method: post, path: "/api/imports/{id}/resume", serve: control(Resume)},
	{method: post, path: "/api/imports/{id}/cancel", serve: control(Cancel)},
	{method: post, path: "/api/imports/{id}/retry", serve: control(Retry),
		params: []string{"max_errors", "allow_missing"}},
	{method: post, path: "/api/imports/{id}/revert", serve: control(Revert), params: []string{"force", "cascade"}},
	{method: post, path: "/api/imports/{id}/dead-letters/requeue", serve: control(Requeue), params: []string{"row"}},
	{method: post, path: "/api/imports/{id}/dead-letters/drop", serve: control(Drop), params: []string{"row"}},

	{method: get, path: "/api/dead-letters", serve: answer(findDeadLetters),
		params: []string{"import", "importer", "tenant", "offset", "limit"}},
	{method: get, path: "/api/workers", serve: answer(findWorkers)},
}

// A page's forms are sent to the page's own path, so that its relative links
// hold when it is shown again with a refusal.
var pageRoutes = []route{
	{method: get, path: "/static/{file}", serve: getStatic, public: true},
	{method: get, path: "/{$}", serve: showImports},
	{method: get, path: "/upload", serve: showUpload},
	{method: post, path: "/upload", serve: answerUploadForm},
	{method: get, path: "/imports/{id}", serve: showImport},
	{method: post, path: "/imports/{id}", serve: controlImport},
	{method: get, path: "/imports/{id}/rows", serve: showRows},
	{method: get, path: "/imports/{id}/rows/{row}", serve: showRow},
	{method: get, path: "/dead-letters", serve: showDeadLetters},
	{method: post, path: "/dead-letters", serve: controlDeadLetter},
	{method: get, path: "/workers", serve: showWorkers},
}
