package web

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/intake/sheet"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

// leadingWord is the start of a file's name that a supplier's files are likely to share.
var leadingWord = regexp.MustCompile(`^[\pL]+`)

// sourceYAML returns an entry for the importer's `sources` that reads such a file
// as it has just been read, or "" if no column was chosen by hand.
func sourceYAML(p *plan.Plan, report *workflow.Report, chosen workflow.ReadOptions) string {
	if len(chosen.Map) == 0 {
		return ""
	}
	word := strings.ToLower(leadingWord.FindString(report.File))
	source := plan.Source{Name: cmp.Or(word, "supplier"), Files: []string{cmp.Or(word, "supplier") + "*"}}
	if i := slices.IndexFunc(p.Sources, func(s plan.Source) bool { return s.Name == report.Source }); i >= 0 {
		source = p.Sources[i]
	}
	base := source.Read
	var y sourceWriter
	fmt.Fprintf(&y, "sources:\n  %s:\n", quoteYAML(source.Name))
	y.list("files", source.Files)
	y.text("tenant", source.Tenant)
	y.text("sheet", cmp.Or(chosen.Sheet, base.Sheet))
	y.number("header_row", cmp.Or(chosen.HeaderRow, base.HeaderRow))
	y.flag("no_header", chosen.NoHeader || base.NoHeader)
	y.text("encoding", cmp.Or(chosen.Encoding, base.Encoding))
	y.text("delimiter", cmp.Or(chosen.Delimiter, base.Delimiter))
	y.text("quote", cmp.Or(chosen.Quote, base.Quote))
	y.text("escape", cmp.Or(chosen.Escape, base.Escape))
	y.text("decimal", cmp.Or(chosen.Decimal, base.Decimal))
	y.text("date_order", cmp.Or(chosen.DateOrder, base.DateOrder))
	y.number("century", cmp.Or(chosen.Century, base.Century))
	y.text("timezone", cmp.Or(chosen.Timezone, base.Timezone))
	y.text("hidden_rows", cmp.Or(chosen.HiddenRows, base.HiddenRows))
	y.text("struck_rows", cmp.Or(chosen.StruckRows, base.StruckRows))
	y.flag("all_rows", chosen.AllRows || base.AllRows)
	y.flag("ragged_lines", chosen.RaggedLines || base.RaggedLines)
	if len(chosen.Only) == 0 {
		chosen.Only = base.Only
	}
	y.list("only", chosen.Only)
	y.pairs("set", base.Set, chosen.Set)
	y.pairs("map", base.Map, byHeader(chosen, report.Headers))
	return y.String()
}

// byHeader returns the option "map" with headers in place of letters wherever that
// is clear, since the next file's columns may stand elsewhere.
func byHeader(opts workflow.ReadOptions, headers []workflow.Header) map[string]string {
	uses := map[string]int{}
	for _, h := range headers {
		uses[h.Header]++
	}
	mapped := maps.Clone(opts.Map)
	for i, h := range headers {
		letter := sheet.ColumnName(i)
		column, byLetter := opts.Map[letter]
		if byLetter && !opts.NoHeader && h.Header != "" && uses[h.Header] == 1 && uses[letter] == 0 {
			delete(mapped, letter)
			mapped[h.Header] = column
		}
	}
	return mapped
}

// sourceWriter writes the keys of a source, but for those that are not set.
type sourceWriter struct{ strings.Builder }

func (y *sourceWriter) text(key, value string) {
	if value != "" {
		fmt.Fprintf(y, "    %s: %s\n", key, quoteYAML(value))
	}
}

func (y *sourceWriter) number(key string, value int) {
	if value != 0 {
		fmt.Fprintf(y, "    %s: %d\n", key, value)
	}
}

func (y *sourceWriter) flag(key string, on bool) {
	if on {
		fmt.Fprintf(y, "    %s: true\n", key)
	}
}

func (y *sourceWriter) list(key string, values []string) {
	var quoted []string
	for _, value := range values {
		quoted = append(quoted, quoteYAML(value))
	}
	if len(quoted) > 0 {
		fmt.Fprintf(y, "    %s: [%s]\n", key, strings.Join(quoted, ", "))
	}
}

func (y *sourceWriter) pairs(key string, base, chosen map[string]string) {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, chosen)
	if len(all) > 0 {
		fmt.Fprintf(y, "    %s:\n", key)
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		fmt.Fprintf(y, "      %s: %s\n", quoteYAML(name), quoteYAML(all[name]))
	}
}

var (
	plainYAML    = regexp.MustCompile(`^\pL([\pL\pN_ -]*[\pL\pN_])?$`)
	reservedYAML = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off)$`)
)

func quoteYAML(text string) string {
	if plainYAML.MatchString(text) && !reservedYAML.MatchString(text) {
		return text
	}
	return strconv.Quote(text) // YAML has all of Go's escapes
}
