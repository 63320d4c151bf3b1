package web

import (
	"io"
	"net/http"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type (
	importerList struct {
		Importers []importerInfo `json:"importers"`
	}
	// importerInfo is what the author of a sheet needs to know of an importer.
	importerInfo struct {
		Name         string       `json:"name"`
		Introduction string       `json:"introduction,omitempty"`
		Columns      []columnInfo `json:"columns"`
		Steps        []string     `json:"steps"`
		Sources      []string     `json:"sources,omitempty"`
	}
	columnInfo struct {
		Name     string   `json:"name"`
		Title    string   `json:"title"`
		Aliases  []string `json:"aliases,omitempty"`
		Type     string   `json:"type"`
		Required bool     `json:"required"`
		Default  string   `json:"default,omitempty"`
		Allowed  []string `json:"allowed,omitempty"`
		Hint     string   `json:"hint,omitempty"`
		Example  string   `json:"example,omitempty"`
		Computed bool     `json:"computed,omitempty"` // no header of a file fills it by itself
	}
)

func describe(imp *importer.Importer) importerInfo {
	p := plan.Of(imp)
	info := importerInfo{Name: p.Name, Introduction: p.Introduction}
	for i := range p.Columns {
		c := &p.Columns[i]
		info.Columns = append(info.Columns, columnInfo{
			Name: c.Name, Title: c.Title, Aliases: c.Aliases, Type: string(c.Type), Required: c.Required,
			Default: c.Spell(c.Default), Allowed: c.Allowed, Hint: c.Hint, Example: c.Example, Computed: c.Computed(),
		})
	}
	for _, step := range p.Steps {
		info.Steps = append(info.Steps, step.Name)
	}
	for _, source := range p.Sources {
		info.Sources = append(info.Sources, source.Name)
	}
	return info
}

func findImporters(req *request) (importerList, error) {
	list := importerList{[]importerInfo{}}
	for _, name := range req.importerNames() {
		list.Importers = append(list.Importers, describe(req.importers[name]))
	}
	return list, nil
}

func getTemplate(req *request) error {
	imp, err := req.findImporter(req.r.PathValue("name"), http.StatusNotFound)
	if err != nil {
		return err
	}
	format := req.params.format(workflow.XLSX, workflow.CSV)
	if req.params.err != nil {
		return req.params.err
	}
	return req.download(imp.Name()+"-template", format, func(w io.Writer) error {
		return workflow.WriteTemplate(w, imp, format)
	})
}
