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

type deadLettersPage struct {
	deadLetterList
	Of *workflow.DeadLetter // one of them, if the page is that of one import
}

func showDeadLetters(req *request) error {
	list, err := findDeadLetters(req)
	if err != nil {
		return err
	}
	page := deadLettersPage{deadLetterList: list}
	if req.params.Get("import") != "" && len(list.DeadLetters) > 0 {
		page.Of = &list.DeadLetters[0]
	}
	return render(req, req.pageStatus(), "dead-letters", page)
}

func controlDeadLetter(req *request) (err error) {
	if req.status, err = req.findImport(req.params.Get("id")); err != nil {
		return err
	}
	return req.press("dead-letters?"+req.r.URL.RawQuery, showDeadLetters)
}

func showWorkers(req *request) error {
	list, err := findWorkers(req)
	if err != nil {
		return err
	}
	return render(req, http.StatusOK, "workers", list)
}
