package starter

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// starter writes the importer. tableName is as the user gave it.
func (f *tableFit) starter(databaseURL, tableName string) *Starter {
	database := scalar(databaseURL)
	if mayHoldSecret(databaseURL) {
		database = "${DATABASE_URL}"
		f.note("set DATABASE_URL to the database's URL, which is not written here because of its password")
	}
	f.noteGaps()
	key := f.key()
	if key == nil {
		key = f.keyWithoutIndex()
	}
	var all []declaration
	ordered := false
	for _, p := range f.pairings {
		d := p.declare(slices.Contains(key, p))
		if f.namesKey(p, key) {
			d.settings = append(d.settings, "references: "+scalar(key[0].source.name))
			ordered = true
		}
		all = append(all, d)
	}

	var b strings.Builder
	name := importerName(f.table.Name)
	f.writeHeading(&b, "Types, checks and key are taken from the table", name)
	fmt.Fprintf(&b, "name: %s\ndatabase: %s\n", scalar(name), database)
	var keyColumns, keyTargets []string
	for _, p := range key {
		keyColumns = append(keyColumns, p.source.name)
		keyTargets = append(keyTargets, p.target.Name)
	}
	if key != nil {
		fmt.Fprintf(&b, "key: %s  # names a row; a row that repeats one fails\n", sequence(keyColumns))
	}
	writeColumns(&b, all)
	b.WriteString("\nworkflow:\n  - name: build\n")
	if ordered {
		b.WriteString("    order: references  # a row after the row that it names\n")
	}
	if key == nil {
		f.writeInsert(&b)
	} else {
		b.WriteString("    upsert:  # creates a row, or updates the one with its key\n")
		fmt.Fprintf(&b, "      table: %s\n      key: %s\n      columns:\n", scalar(tableName), sequence(keyTargets))
		for _, p := range f.pairings {
			fmt.Fprintf(&b, "        %s: %s\n", scalar(p.target.Name), f.value(p, ordered))
		}
	}
	return &Starter{YAML: b.String(), Notes: f.notes}
}

// mayHoldSecret errs towards yes.
func mayHoldSecret(databaseURL string) bool {
	u, err := url.Parse(databaseURL)
	if err != nil {
		return !strings.HasPrefix(databaseURL, "sqlite:")
	}
	_, hasPassword := u.User.Password()
	// A password with a "/", "?" or "#" in it moves the "@" out of the host.
	misplaced := u.Scheme != "sqlite" && strings.Contains(u.Path+u.RawQuery+u.Fragment+u.Opaque, "@")
	query, err := url.QueryUnescape(u.RawQuery)
	return hasPassword || misplaced || err != nil || strings.Contains(strings.ToLower(query), "pass")
}

// noteGaps names the headers that have no column, and the required columns that have no header.
func (f *tableFit) noteGaps() {
	var free []string
	for _, target := range f.table.Columns {
		if f.pairingOf(target) != nil || target.Generated || target.Address {
			continue
		}
		free = append(free, target.Name)
		if needsValue(target) {
			f.note("%s.%s needs a value, and no header matches it; new rows fail until `columns` gives it one",
				f.table.Name, target.Name)
		}
	}
	for _, source := range f.columns {
		if !slices.ContainsFunc(f.pairings, func(p *pairing) bool { return p.source == source }) {
			f.note("the header %s matches no column that can be written, and is left out%s",
				wording.Quote(source.title), suggest.Hint(source.name, free))
		}
	}
}

func needsValue(target *dialect.Column) bool {
	return target.NotNull && !target.HasDefault && !target.Serial
}

// keyWithoutIndex returns the key that the sheet itself suggests, or nil.
func (f *tableFit) keyWithoutIndex() []*pairing {
	var all []declaration
	for _, p := range f.pairings {
		all = append(all, declaration{column: p.source})
	}
	asTable := profile{fileName: f.table.Name}
	i := asTable.chooseKey(all)
	if i < 0 || len(f.referencesOf(f.pairings[i].target)) > 0 {
		f.note("the sheet fills no unique index of %s, so each import adds its rows; to update rows, give a key",
			f.table.Name)
		return nil
	}
	f.note("the sheet fills no unique index of %s, so %s is taken as the key", f.table.Name, f.pairings[i].target.Name)
	return f.pairings[i : i+1]
}

// namesKey reports whether a column's cells name other rows of the table by the importer's key.
func (f *tableFit) namesKey(p *pairing, key []*pairing) bool {
	references := f.referencesOf(p.target)
	if len(key) != 1 || key[0] == p || len(references) == 0 || references[0].To != f.table.FullName {
		return false
	}
	if p.lookup != nil {
		return p.lookup.by.Name == key[0].target.Name
	}
	return slices.Equal(references[0].ToColumns, []string{key[0].target.Name})
}

// declare turns what the table's column holds into a type and checks.
func (p *pairing) declare(inKey bool) declaration {
	holder := p.target
	if p.lookup != nil {
		holder = p.lookup.by
	}
	d := declaration{column: p.source, typ: holder.RecordType()}
	inferred := p.source.infer()
	if holder.Time && d.typ == record.Text && (inferred.typ == record.Date || inferred.typ == record.Datetime) {
		d.typ = inferred.typ // SQLite keeps dates in columns of text
	}
	for _, t := range p.source.candidates {
		if t.typ == d.typ {
			d.comment = t.doubt()
		}
	}
	if inKey || needsValue(p.target) {
		d.settings = append(d.settings, "required: true")
	}
	if p.lookup == nil {
		d.settings = append(d.settings, limits(p.target, d.typ)...)
	}
	return d
}

// declaredLength finds the 12 in VARCHAR(12), which SQLite itself does not enforce.
var declaredLength = regexp.MustCompile(`(?i)char(?:acter)?(?: varying)? *\( *([1-9]\d*) *\)$`)

// limits returns the checks that keep out what a column could not store.
func limits(target *dialect.Column, typ record.Type) (settings []string) {
	const largestInteger = "9223372036854775807" // which an importer's integers do not pass anyway
	labels := target.Labels
	if target.Element != nil {
		labels = target.Element.Labels
	}
	switch {
	case labels != nil:
		return []string{"allowed: " + sequence(labels)}
	case typ == record.Text && target.Length > 0:
		return []string{"max: " + strconv.Itoa(target.Length)}
	case typ == record.Text && declaredLength.MatchString(target.Type):
		return []string{"max: " + declaredLength.FindStringSubmatch(target.Type)[1]}
	case typ == record.Integer && target.Max != "" && typ.Compare(target.Max, largestInteger) < 0:
		return []string{"min: " + target.Min, "max: " + target.Max}
	case target.Family == dialect.DecimalFamily && target.Scaled &&
		target.Scale >= 0 && target.Digits >= max(1, target.Scale):
		largest := cmp.Or(strings.Repeat("9", target.Digits-target.Scale), "0")
		if target.Scale > 0 {
			largest += "." + strings.Repeat("9", target.Scale)
		}
		return []string{"min: -" + largest, "max: " + largest}
	}
	return nil
}

// value returns what the step's `columns` gives a column of the table.
func (f *tableFit) value(p *pairing, ordered bool) string {
	l := p.lookup
	if l == nil {
		return scalar(p.source.name)
	}
	value := fmt.Sprintf("{lookup: {%s: %s}", scalar(l.by.Name), scalar(p.source.name))
	if l.ambiguous {
		value += fmt.Sprintf(", table: %s, gives: %s", scalar(l.table.Name), scalar(l.gives().Name))
	}
	value += "}"
	if len(l.unknown) == 0 || ordered && l.table.FullName == f.table.FullName {
		return value
	}
	return value + comment(fmt.Sprintf("%s has no %s; such rows fail, unless you add create: true",
		l.table.Name, wording.Quote(l.unknown[0])))
}
