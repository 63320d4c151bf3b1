package web

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// A table is rows with their values in columns.
type table struct {
	Titles []string
	Rows   []tableRow
	// OtherColumns counts those that are left out of a wide table.
	OtherColumns int
	// Link, followed by a row's number, is the URL of its history, if it has one.
	Link string
}

type tableRow struct {
	workflow.Row
	Cells []string
}

// columnsShown keeps the table of a wide sheet light. A row's own page has all its cells, in full.
const columnsShown = 40

func (req *request) newTable(importerName string, rows []workflow.Row) table {
	if len(rows) == 0 {
		return table{}
	}
	names, titles := req.columnsOf(importerName, rows[0])
	shown := min(len(names), columnsShown)
	t := table{Titles: titles[:shown], OtherColumns: len(names) - shown}
	for _, row := range rows {
		cells := make([]string, shown)
		for i := range cells {
			cells[i] = wording.Shorten(cellText(row.Values[names[i]]))
		}
		t.Rows = append(t.Rows, tableRow{row, cells})
	}
	return t
}

// columnsOf orders a row's columns as the importer does, where this process knows
// it, and else by name.
func (req *request) columnsOf(importerName string, row workflow.Row) (names, titles []string) {
	rest := maps.Clone(row.Values)
	if imp := req.importers[importerName]; imp != nil {
		for _, column := range describe(imp).Columns {
			if _, ok := rest[column.Name]; ok {
				names = append(names, column.Name)
				titles = append(titles, column.Title)
				delete(rest, column.Name)
			}
		}
	}
	others := slices.Sorted(maps.Keys(rest))
	return append(names, others...), append(titles, others...)
}

type rowsPage struct {
	Import *workflow.Status
	States []workflow.RowState
	State  workflow.RowState
	Query  string
	Warned bool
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
		Query: req.params.Get("q"), Warned: req.params.boolean("warned"),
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
	names, titles := req.columnsOf(req.status.Importer, history.Row)
	row := tableRow{Row: history.Row}
	for _, name := range names {
		row.Cells = append(row.Cells, cellText(row.Values[name]))
	}
	return render(req, http.StatusOK, "row", rowPage{req.status, row, titles, history.Events})
}
