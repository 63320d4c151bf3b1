package record

import (
	"crypto/sha256"
	"encoding/base32"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/record/varint"
)

// A receipt is a cell of a results file. When the file is imported again, it
// tells whether its row has been edited since. It digests parsed values by
// column name, so it survives a spreadsheet's saving, sorting and moving of columns.
//
//	ok-IIIICCCCDDDDDDDDDDDD   the record succeeded: importer and tenant, columns, values
//	no-DDDDDDDDDDDD           the row failed for a problem of form: values
//	nr-KKKKKKKK               the row did not succeed, and its occurrence is for this key
//	nc-…                      its key is invalid; see [CandidatesValue]
const (
	successPrefix    = "ok-"
	faultPrefix      = "no-"
	numberedPrefix   = "nr-"
	candidatesPrefix = "nc-"

	importerEnd = len(successPrefix) + 4
	columnsEnd  = importerEnd + 4
)

var receiptLetters = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Receipt returns the receipt for every row of a record that has succeeded.
// The rows must have their cells.
func Receipt(importer, tenant string, layout *Layout, rows []Row) string {
	var names []string
	for i := range layout.Columns {
		if c := &layout.Columns[i]; c.isInput() {
			names = append(names, c.Name)
		}
	}
	digests := make([]string, len(rows))
	for i := range rows {
		digests[i] = digestRow(layout, &rows[i], true)
	}
	slices.Sort(names)
	slices.Sort(digests)
	return successPrefix + digest(importer, tenant)[:4] + digest(names...)[:4] + digest(digests...)[:12]
}

// OtherColumns reports whether two results of [Receipt] are from one importer
// and tenant, but from files with different columns. Their values cannot be compared.
func OtherColumns(a, b string) bool {
	return len(a) == len(b) && a[:importerEnd] == b[:importerEnd] && a[:columnsEnd] != b[:columnsEnd]
}

// IsReceipt reports whether a cell holds the receipt of a record that succeeded.
func IsReceipt(cell string) bool { return strings.HasPrefix(cell, successPrefix) }

// FaultReceipt returns the receipt for a row that has not succeeded. It is ""
// unless the row has a problem of form, or its importer numbers repeats.
func FaultReceipt(layout *Layout, row *Row) string {
	switch {
	case slices.ContainsFunc(row.Problems, func(p Problem) bool { return p.OfForm }):
		return faultPrefix + digestRow(layout, row, true)[:12]
	case len(layout.Key) == 0 || !layout.Columns[layout.Key[len(layout.Key)-1]].Occurrence:
		return ""
	}
	for _, p := range row.Problems {
		if candidates := p.Facts.Values[CandidatesValue]; candidates != "" {
			return candidatesPrefix + candidates
		}
	}
	return numberedReceipt(layout, row)
}

// CandidatesValue names the value of a problem that says which keys of its file
// a row with an invalid key could be corrected to. The row's receipt carries it.
const CandidatesValue = "candidates"

// Candidates returns the [CandidatesValue] that a receipt carries, or "".
func Candidates(receipt string) string {
	if candidates, ok := strings.CutPrefix(receipt, candidatesPrefix); ok {
		return candidates
	}
	return ""
}

// KeyDigest returns a few letters that tell keys apart.
func KeyDigest(parts ...string) string { return digest(parts...)[:8] }

func numberedReceipt(layout *Layout, row *Row) string {
	var parts []string
	for _, column := range layout.Key {
		parts = append(parts, lineBreaks.Replace(row.Values[column]))
	}
	return numberedPrefix + KeyDigest(parts...)
}

// KeyWasEdited reports whether a receipt shows that a row's occurrence was given to another key than it now has.
func KeyWasEdited(layout *Layout, row *Row, receipt string) bool {
	return strings.HasPrefix(receipt, numberedPrefix) && receipt != numberedReceipt(layout, row)
}

// HasFaultReceipt reports whether a row is as it was when it got that receipt from [FaultReceipt].
func HasFaultReceipt(layout *Layout, row *Row, receipt string) bool {
	sum, ok := strings.CutPrefix(receipt, faultPrefix)
	// The cells of a broken line were not parsed then, though they are now.
	return ok && (sum == digestRow(layout, row, true)[:12] || sum == digestRow(layout, row, false)[:12])
}

// isInput reports whether the column's values are the user's, rather than worked out from others.
func (c *Column) isInput() bool { return c.Present && !c.Derived }

var lineBreaks = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// digestRow digests what a row holds: its values if parsed is true and they are
// the user's, and otherwise its cells.
func digestRow(layout *Layout, row *Row, parsed bool) string {
	var parts []string
	for i := range layout.Columns {
		c := &layout.Columns[i]
		if !c.isInput() {
			continue
		}
		text := row.Values[i]
		if 0 <= c.Cell && c.Cell < len(row.Cells) && (text == "" || c.Rewritten || !parsed) {
			text = strings.TrimSpace(row.Cells[c.Cell])
		} else if c.Computed && !parsed {
			continue
		}
		if text != "" {
			parts = append(parts, c.Name+"="+lineBreaks.Replace(text))
		}
	}
	slices.Sort(parts)
	return digest(parts...)
}

func digest(parts ...string) string {
	var all []byte
	for _, part := range parts {
		all = varint.AppendText(all, part)
	}
	sum := sha256.Sum256(all)
	return receiptLetters.EncodeToString(sum[:10])
}
