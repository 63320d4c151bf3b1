package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// same ends the scenario if the lines differ.
func (s *scenario) same(what string, got, want []string) {
	s.t.Helper()
	if slices.Equal(got, want) {
		return
	}
	var report strings.Builder
	for _, line := range got {
		if !slices.Contains(want, line) {
			fmt.Fprintln(&report, "  unexpected:", line)
		}
	}
	for _, line := range want {
		if !slices.Contains(got, line) {
			fmt.Fprintln(&report, "  lacking:   ", line)
		}
	}
	if report.Len() == 0 {
		fmt.Fprintf(&report, "  got  %q\n  want %q", got, want)
	}
	s.t.Fatalf("%s:\n%s", what, &report)
}

// query returns the rows of the queries as sorted lines.
func (s *scenario) query(queries ...string) []string {
	lines, err := testserver.Lines(s.ctx, s.db.Pool, " | ", queries...)
	check(s.t, err)
	return lines
}

// snapshot has all that the tables hold, IDs included.
func (s *scenario) snapshot() []string {
	var all []string
	for _, table := range strings.Fields("brands products tags votes sizes orders log") {
		all = append(all, fmt.Sprintf("SELECT '%s', t.* FROM %[1]s t", table))
	}
	return s.query(all...)
}

func (s *scenario) compareTables() {
	s.t.Helper()
	got := s.query(queries...)
	s.adoptUnusedBrands(got)
	s.same("the tables", got, s.lines())
}

// adoptUnusedBrands takes into the model the brands that the newest pass created for a
// record which then failed. They belong to the import, and its revert must remove them.
func (s *scenario) adoptUnusedBrands(got []string) {
	u := s.lastRun
	if u == nil || u.reverted || !u.createBrands {
		return
	}
	for _, r := range u.records {
		name := r.value("brand")
		if name != "" && !r.invalid && r.state != "excluded" && s.brands[name] == nil &&
			slices.Contains(got, "brand | "+name) {
			s.brands[name] = &brand{name}
			u.createdBrands = append(u.createdBrands, s.brands[name])
		}
	}
}

func (s *scenario) rows(id string) (rows []workflow.Row) {
	for row, err := range s.client.Rows(s.ctx, id, workflow.RowsOptions{}) {
		check(s.t, err)
		rows = append(rows, row)
	}
	return rows
}

// compareImport holds the status and every row's state to the model.
func (s *scenario) compareImport(u *upload, status *workflow.Status) {
	s.t.Helper()
	rows := s.rows(u.id)
	for _, row := range rows {
		s.tell("    row %d: %s %s %s %s", row.Number, row.State, row.Effect, row.Step, row.Message)
	}
	var got, want []string
	count := map[string]int{}
	for _, r := range u.records {
		for _, i := range r.rows {
			if i >= len(rows) {
				s.t.Fatalf("%s has results for only %d rows", u.name, len(rows))
			}
			count[r.state]++
			got = append(got, fmt.Sprintf("row %d (%s) %s", rows[i].Number, r.sku, rows[i].State))
			want = append(want, fmt.Sprintf("row %d (%s) %s", rows[i].Number, r.sku, r.state))
			if r.state == "succeeded" && (rows[i].Effect == "created") != r.created {
				s.t.Fatalf("row %d of %s is %q, but created is %t", rows[i].Number, u.name, rows[i].Effect, r.created)
			}
			if r.stopped() && rows[i].Message == "" {
				s.t.Fatalf("nothing says why row %d of %s is %s", rows[i].Number, u.name, r.state)
			}
		}
	}
	s.same(u.name+", "+string(status.State)+" ("+status.Reason+")", got, want)

	const counts = "%s: %d rows, %d excluded, %d succeeded, %d failed, %d blocked, %d dead, %d reverted, total %d"
	imported := len(rows) - count["excluded"]
	s.same(u.name+"'s status",
		[]string{fmt.Sprintf(counts, status.State, status.Rows, status.Excluded,
			status.Succeeded, status.Failed, status.Blocked, status.Dead, status.Reverted, status.Total)},
		[]string{fmt.Sprintf(counts, u.state, imported, count["excluded"],
			count["succeeded"], count["failed"], count["blocked"], count["dead"], count["reverted"], imported*len(u.steps()))})
	if complete := u.state == "completed" || u.state == "reverted"; complete && status.Done != status.Total {
		s.t.Fatalf("%s is %s at %d of %d", u.name, status.State, status.Done, status.Total)
	}
}

// prediction is what a dry run must foretell.
func (s *scenario) prediction(status *workflow.Status) []string {
	lines := []string{fmt.Sprintf("%s: %d created, %d updated, %d unchanged, %d missing",
		status.State, status.Created, status.Updated, status.Unchanged, status.Missing)}
	for _, row := range s.rows(status.ID) {
		lines = append(lines, fmt.Sprintf("row %d: %s %s %s", row.Number, row.State, row.Effect, row.Step))
	}
	return lines
}

// notePublished tells the model which records the shop had answered when their import was canceled.
func (s *scenario) notePublished(u *upload) {
	rows := s.rows(u.id)
	for _, r := range u.records {
		if r.state == "pending" && slices.Contains(rows[r.rows[0]].Applied, publish) {
			u.settle(r, publish)
		}
	}
}
