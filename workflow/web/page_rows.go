package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/workflow"
)

// A table is rows with their values in columns.
type table struct {
	Titles []string
	Rows   []tableRow
	// Link, followed by a row's number, is the URL of its history, if it has one.
	Link string
}

type tableRow struct {
	workflow.Row
	Cells []string
}

// newTable orders the columns as the importer does, where this process knows it,
// and else by name.
func (req *request) newTable(importerName string, rows []workflow.Row) table {
	var t table
	if len(rows) == 0 {
		return t
	}
	var names []string
	rest := maps.Clone(rows[0].Values)
	if imp := req.importers[importerName]; imp != nil {
		for _, column := range describe(imp).Columns {
			if _, ok := rest[column.Name]; ok {
				names, t.Titles = append(names, column.Name), append(t.Titles, column.Title)
				delete(rest, column.Name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		names, t.Titles = append(names, name), append(t.Titles, name)
	}
	for _, row := range rows {
		cells := make([]string, len(names))
		for i, name := range names {
			cells[i] = cellText(row.Values[name])
		}
		t.Rows = append(t.Rows, tableRow{row, cells})
	}
	return t
}

type rowsPage struct {
	Import *workflow.Status
	States []workflow.RowState
	State  workflow.RowState
	Table  table
	Next   string
}

func showRows(req *request) error {
	if row := req.params.number("row"); row > 0 {
		redirect(req.w, http.StatusSeeOther, "rows/"+strconv.Itoa(row))
		return nil
	}
	list, err := findRows(req)
	if err != nil {
		return err
	}
	page := rowsPage{
		Import: req.status, States: rowStates, State: workflow.RowState(req.params.Get("state")),
		Table: req.newTable(req.status.Importer, list.Rows), Next: list.Next,
	}
	page.Table.Link = "rows/"
	return render(req, http.StatusOK, "rows", page)
}

type rowPage struct {
	Import *workflow.Status
	tableRow
	Titles []string
	Events []workflow.Event
}

func showRow(req *request) error {
	history, err := findHistory(req)
	if err != nil {
		return err
	}
	t := req.newTable(req.status.Importer, []workflow.Row{history.Row})
	return render(req, http.StatusOK, "row", rowPage{req.status, t.Rows[0], t.Titles, history.Events})
}
