package model

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

var (
	allSKUs   = []string{"P1", "P2", "P3", "P4", "P5", "P6", "P7", "P8", "P9"}
	allBrands = []string{"Acme", "Bolton", "Crane", "Dorn"}
	allLabels = []string{"new", "sale", "eco"}
	allSizes  = []string{"S", "M", "L"}
)

// A record is one product of a sheet, and how far it has come.
type record struct {
	sku   string
	cells map[string]string // by column; "" is blank
	sizes map[string]string // size to quantity, in a grouped sheet
	rows  []int             // its numbers in the sheet

	state   string // as rowstep names it
	invalid bool   // no pass takes it up
	next    int    // the step that it has not passed
	created bool
	undo    map[string]func() bool // by step; each reports whether it could be done
	changed []string               // the steps that found something to change
}

// A sheet is a drawn file.
type sheet struct {
	features
	columns []string // those that the file has
	records []*record
	format  string
}

func (s *sheet) has(column string) bool { return slices.Contains(s.columns, column) }

func some(random *rand.Rand, all []string, percent int) []string {
	return slices.DeleteFunc(slices.Clone(all), func(string) bool { return !chance(random, percent) })
}

func drawSheet(random *rand.Rand, f features) *sheet {
	s := &sheet{features: f, format: pick(random, "csv", "csv", "csv.gz", "jsonl")}
	optional := strings.Fields("name price stock " +
		when(f.lookUpBrands, "brand ") + when(f.tree, "parent ") + when(f.tags, "tags"))
	s.columns = append([]string{"sku"}, some(random, optional, 80)...)
	skus := some(random, allSKUs, pick(random, 40, 70, 90))
	if len(skus) == 0 {
		skus = []string{pick(random, allSKUs...)}
	}
	random.Shuffle(len(skus), func(i, j int) { skus[i], skus[j] = skus[j], skus[i] })
	for _, sku := range skus {
		s.records = append(s.records, s.drawRecord(random, sku))
	}
	if !f.grouped && chance(random, 15) {
		s.addRepeat(random)
	}
	return s
}

// addRepeat adds a row with the key of an earlier one that is in the import.
func (s *sheet) addRepeat(random *rand.Rand) {
	first := pick(random, s.records...)
	repeat := s.drawRecord(random, first.sku)
	if first.state == "pending" && repeat.state == "pending" {
		repeat.state, repeat.invalid = "failed", true
		s.records = append(s.records, repeat)
	}
}

func (s *sheet) drawRecord(random *rand.Rand, sku string) *record {
	number := func() string { return strconv.Itoa(random.IntN(4)) }
	// A parent never has a higher number than its child, so there is no cycle. It may be the row itself.
	parent := allSKUs[random.IntN(slices.Index(allSKUs, sku)+1)]
	drawn := map[string]string{
		"sku":    pick(random, sku, strings.ToLower(sku)),
		"name":   pick(random, "Axle", "Axle", "Bolt", "O'Neil \"nut\"", "Müller; 😀", "", "", "", "draft"),
		"price":  pick(random, number(), number(), number(), number(), number(), number(), "", "", "N/A", "-1", "x"),
		"stock":  pick(random, number(), number(), ""),
		"brand":  pick(random, pick(random, allBrands...), ""),
		"parent": pick(random, parent, ""),
		"tags":   strings.Join(some(random, allLabels, 40), ","),
	}
	r := &record{sku: sku, state: "pending", cells: map[string]string{}, undo: map[string]func() bool{}}
	for _, column := range s.columns {
		r.cells[column] = drawn[column]
	}
	switch {
	case r.cells["name"] == "draft":
		r.state = "excluded"
	case r.cells["price"] == "x":
		r.state, r.invalid = "failed", true
	}
	if s.grouped {
		r.sizes = map[string]string{pick(random, allSizes...): number()}
		for _, size := range some(random, allSizes, 40) {
			r.sizes[size] = number()
		}
	}
	return r
}

// value returns a record's cell after cleaning.
func (r *record) value(column string) string {
	return strings.TrimPrefix(r.cells[column], "N/A")
}

// table lays the records out as rows, with the rows of a group apart from each other.
func (s *sheet) table() (header []string, rows [][]string) {
	header, _ = s.line(s.records[0])
	if !s.grouped {
		for i, r := range s.records {
			_, cells := s.line(r)
			rows = append(rows, cells)
			r.rows = []int{i}
		}
		return header, rows
	}
	for _, r := range s.records {
		r.rows = nil
	}
	for _, size := range allSizes {
		for _, r := range s.records {
			if quantity, ok := r.sizes[size]; ok {
				_, cells := s.line(r)
				r.rows = append(r.rows, len(rows))
				rows = append(rows, append(cells, size, quantity))
			}
		}
	}
	return append(header, "size", "qty"), rows
}

func (s *sheet) line(r *record) (header, cells []string) {
	for _, column := range s.columns {
		if column != "tags" || !s.wideTags {
			header = append(header, column)
			cells = append(cells, r.cells[column])
			continue
		}
		for _, label := range allLabels {
			header = append(header, "Tag "+label)
			cells = append(cells, when(strings.Contains(r.cells[column], label), "yes"))
		}
	}
	return header, cells
}

// file returns the sheet in its format.
func (s *sheet) file() *bytes.Buffer {
	header, rows := s.table()
	var file bytes.Buffer
	switch s.format {
	case "jsonl":
		for _, row := range rows {
			object := map[string]string{}
			for i, cell := range row {
				object[header[i]] = cell
			}
			must(json.NewEncoder(&file).Encode(object))
		}
	case "csv.gz":
		packed := gzip.NewWriter(&file)
		must(csv.NewWriter(packed).WriteAll(append([][]string{header}, rows...)))
		must(packed.Close())
	default:
		must(csv.NewWriter(&file).WriteAll(append([][]string{header}, rows...)))
	}
	return &file
}

func (s *sheet) String() string {
	header, rows := s.table()
	text := fmt.Sprintf("%s\n    %s", s.format, strings.Join(header, " | "))
	for _, row := range rows {
		text += "\n    " + strings.Join(row, " | ")
	}
	return text
}

// must is for what cannot fail, such as writing to memory.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
