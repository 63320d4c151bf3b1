package sheet

import (
	"bytes"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/internal/dev/seeded"
)

// A sample is a value with a number format under which excelize shows it the
// way this package spells it.
type sample struct {
	value any // as excelize takes it
	code  string
	kind  Kind
}

var samples = rapid.Custom(func(t *rapid.T) sample {
	moment := time.Unix(rapid.Int64Range(-2e9, 7e9).Draw(t, "moment"), 0).UTC()
	switch rapid.IntRange(0, 7).Draw(t, "kind") {
	case 0:
		return sample{nil, "0.00", Blank}
	case 1:
		pieces := rapid.SampledFrom(
			[]string{"a", " ", "007", "é", "😀", "<", "&", `"`, "\n", "\r", "\t", "=", "_x0041_ ", "]]>"})
		return sample{strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "text"), ""), "@", Text}
	case 2:
		return sample{rapid.Float64Range(-1e12, 1e12).Draw(t, "float"), "0.0%", Number}
	case 3:
		code := rapid.SampledFrom([]string{"0", "00000", "0000000000000", "000-0000"}).Draw(t, "code")
		return sample{rapid.Int64Range(1, 1e13).Draw(t, "whole"), code, Number}
	case 4:
		return sample{rapid.Bool().Draw(t, "bool"), "General", Bool}
	case 5:
		return sample{moment.Truncate(24 * time.Hour), "yyyy-mm-dd", Date}
	case 6:
		return sample{moment.Truncate(2 * time.Second).Add(time.Second), `yyyy-mm-dd"T"hh:mm:ss`, Datetime}
	default:
		return sample{float64(rapid.IntRange(0, secondsPerDay-1).Draw(t, "second")) / secondsPerDay, "hh:mm:ss", Time}
	}
})

// generate writes a table with shared strings, or streams it with inline ones.
func generate(t *rapid.T, table [][]sample) []byte {
	x := excelize.NewFile()
	must(t, x.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(rapid.Bool().Draw(t, "1904"))}))
	var stream *excelize.StreamWriter
	if rapid.Bool().Draw(t, "streamed") {
		var err error
		stream, err = x.NewStreamWriter("Sheet1")
		must(t, err)
	}
	for r, row := range table {
		var cells []any
		for c, s := range row {
			style, err := x.NewStyle(&excelize.Style{CustomNumFmt: &s.code})
			must(t, err)
			cells = append(cells, excelize.Cell{StyleID: style, Value: s.value})
			if name := CellName(c, r+1); stream == nil {
				must(t, x.SetCellValue("Sheet1", name, s.value))
				must(t, x.SetCellStyle("Sheet1", name, name, style))
			}
		}
		if stream != nil {
			must(t, stream.SetRow(CellName(0, r+1), cells))
		}
	}
	if stream != nil {
		must(t, stream.Flush())
	}
	buf, err := x.WriteToBuffer()
	must(t, err)
	return buf.Bytes()
}

func TestAgreesWithExcelize(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		table := rapid.SliceOfN(rapid.SliceOfN(samples, 0, 30), 1, 8).Draw(t, "table")
		data := generate(t, table)
		oracle, err := excelize.OpenReader(bytes.NewReader(data))
		must(t, err)
		rows, err := read(data, Options{})
		must(t, err)
		cells := map[string]Cell{}
		for _, row := range rows {
			for c, cell := range row.Cells {
				cells[CellName(c, row.Number)] = cell
			}
		}
		for r, row := range table {
			for c, s := range row {
				name := CellName(c, r+1)
				scaled := strings.HasSuffix(s.code, "%")
				want, err := oracle.GetCellValue("Sheet1", name, excelize.Options{RawCellValue: scaled})
				must(t, err)
				got := cells[name]
				delete(cells, name)
				if got.Kind != s.kind || !scaled && got.Shown() != want || scaled && !sameNumber(got.Text, want) {
					t.Fatalf("%s: got %d %q; excelize has %d %q", name, got.Kind, got.Shown(), s.kind, want)
				}
			}
		}
		if len(cells) > 0 {
			t.Fatalf("cells that were never written: %v", cells)
		}
	})
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= math.Abs(y)*1e-14
}
