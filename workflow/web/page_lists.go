package web

import (
	"net/http"
	"slices"

	"github.com/rowstep/rowstep/workflow"
)

type importsPage struct {
	importList
	Importers []string
	States    []workflow.State
	Importer  string
	State     workflow.State
	Query     string
	Since     string
	Problems  bool
	Filtered  bool
	Active    bool // some import is under way
}

func showImports(req *request) error {
	list, err := findImports(req)
	if err != nil {
		return err
	}
	page := importsPage{
		importList: list, Importers: req.importerNames(), States: states,
		Importer: req.params.Get("importer"), State: workflow.State(req.params.Get("state")),
		Query: req.params.Get("q"), Since: req.params.Get("since"), Problems: req.params.boolean("problems"),
		Active: slices.ContainsFunc(list.Imports, func(s *workflow.Status) bool { return !s.Finished() }),
	}
	for name := range req.params.Values {
		page.Filtered = page.Filtered || req.params.Get(name) != ""
	}
	if page.Importer != "" && req.importers[page.Importer] == nil {
		page.Importers = append(page.Importers, page.Importer)
	}
	return render(req, http.StatusOK, "imports", page)
}

func showWorkers(req *request) error {
	list, err := findWorkers(req)
	if err != nil {
		return err
	}
	return render(req, http.StatusOK, "workers", list)
}
