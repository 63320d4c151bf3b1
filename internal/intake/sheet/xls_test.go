package sheet

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/internal/intake/sheet/sheettest"
)

var biff = sheettest.Record

// xlsGlobals has the styles 0 (general), 1 (a date), 2 (00000) and 3 (struck through), and two texts.
var xlsGlobals = slices.Concat(
	slices.Repeat(biff(recordFont, 200, 0), 4), biff(recordFont, 200, 8),
	biff(recordFormat, 164, sheettest.String("00000")),
	biff(recordXF, 0, 0), biff(recordXF, 0, 14), biff(recordXF, 0, 164), biff(recordXF, 5, 0),
	// The first text changes from narrow to wide characters in a Continue record, and is cut again inside its emoji.
	biff(recordSST, uint32(2), uint32(2), 7, byte(0), "caf\xe9"),
	biff(recordContinue, byte(1), sheettest.UTF16("ж😀")[:2]),
	biff(recordContinue, byte(1), sheettest.UTF16("😀")[1:], 3, byte(0x0c), 1, uint32(3), "old"),
	biff(recordContinue, 1, 5, "\x00\x00\x00"),
)

func xlsStream(records ...[]byte) []byte {
	return sheettest.WorkbookStream(xlsGlobals, sheettest.XLSSheet{Name: "Data", Records: slices.Concat(records...)})
}

func xls(records ...[]byte) []byte { return sheettest.Compound("Workbook", xlsStream(records...)) }

func formulaRecord(column int, result any, code string) []byte {
	return biff(recordFormula, 0, column, 0, result, 0, uint32(0), len(code), code)
}

var xlsCases = map[string]struct {
	records [][]byte
	want    string
}{
	"numbers": {[][]byte{
		biff(recordNumber, 0, 0, 0, 0.1+0.2), biff(recordRK, 0, 1, 0, int32(-1234<<2|3)),
		biff(recordMulRK, 0, 2, 1, uint32(46106<<2|2), 2, uint32(0x40310000), 3),
	}, "1[0.3][-12.34][2026-03-25][00017]"},
	"texts": {[][]byte{
		biff(recordLabelSST, 0, 0, 0, uint32(0)), biff(recordLabelSST, 0, 1, 0, uint32(1)),
		biff(recordLabel, 0, 2, 3, sheettest.String("gone")), biff(recordLabel, 0, 3, 0, 0),
	}, "1[caféж😀][old struck][gone struck]"},
	"booleans and errors": {[][]byte{
		biff(recordBoolErr, 0, 0, 0, "\x01\x00"), biff(recordBoolErr, 0, 1, 0, "\x07\x01"),
	}, "1[TRUE][#DIV/0! faulty]"},
	"formulas": {[][]byte{
		formulaRecord(0, 2.5, ""), formulaRecord(1, "\x00\x00\x00\x00\x00\x00\xff\xff", ""),
		biff(recordString, sheettest.String("ab")),
		formulaRecord(2, "\x01\x00\x00\x00\x00\x00\xff\xff", ""), formulaRecord(3, "\x02\x00\x2a\x00\x00\x00\xff\xff", ""),
		formulaRecord(4, "\x03\x00\x00\x00\x00\x00\xff\xff", ""), formulaRecord(5, "\x00\x00\x00\x00\x00\x00\xff\xff", ""),
	}, "1[2.5][ab][FALSE][#N/A faulty][][= faulty]"},
	"any order, and overwritten": {[][]byte{
		biff(recordNumber, 2, 1, 0, 4.0), biff(recordNumber, 0, 1, 0, 9.0), biff(recordNumber, 2, 0, 0, 3.0),
		biff(recordNumber, 0, 0, 0, 1.0), biff(recordNumber, 0, 1, 0, 2.0),
	}, "1[1][2] 3[3][4]"},
	"a chart's numbers": {[][]byte{
		biff(recordNumber, 0, 0, 0, 1.0), biff(recordBOF), biff(recordNumber, 0, 0, 0, 9.0), biff(recordEOF),
	}, "1[1]"},
	"merged and filtered": {[][]byte{
		biff(recordFilterMode), biff(recordRow, 1, make([]byte, 10), uint32(0x20)),
		biff(recordNumber, 0, 0, 0, 1.0), biff(recordNumber, 1, 1, 0, 2.0), biff(recordMergeCells, 1, 0, 1, 0, 0),
	}, "1[1] 2 filtered[1 from above][2]"},
	"links": {[][]byte{
		biff(recordNumber, 0, 0, 0, 1.0),
		formulaRecord(1, 2.0, "\x17\x03\x00b:c\x17\x01\x00x\x42\x02\x67\x01"),
		formulaRecord(2, 3.0, "\x17\x03\x00b:c\x44\x00\x00\x00\x00\x08\x42\x01\x67\x01"),
		biff(recordHLink, 0, 0, 0, 0, make([]byte, 20), uint32(0x1f), uint32(2), sheettest.UTF16("x\x00"),
			urlMoniker, uint32(12), sheettest.UTF16("a:b\x00??"), uint32(2), sheettest.UTF16("c\x00")),
	}, "1[1 to a:b#c][2 to b:c][3]"},
}

func TestXLSCells(t *testing.T) {
	for name, c := range xlsCases {
		t.Run(name, func(t *testing.T) { wantDetails(t, xls(c.records...), c.want) })
	}
}

func TestXLSSheetsAndThe1904System(t *testing.T) {
	date := biff(recordNumber, 0, 0, 1, 44644.0)
	data := sheettest.Compound("WORKBOOK", sheettest.WorkbookStream(slices.Concat(biff(recordDate1904, 1), xlsGlobals),
		sheettest.XLSSheet{Name: "Cover", Hidden: true}, sheettest.XLSSheet{Name: "Däta", Records: date}))
	wantSheets(t, data, "Cover hidden: | Däta: 1[2026-03-25]")
}

func TestOtherCompoundFilesAreNamed(t *testing.T) {
	for word, data := range map[string][]byte{
		"Excel 95":       sheettest.Compound("Book", nil),
		"or earlier":     sheettest.Compound("Workbook", biff(recordBOF, 0x0500, 5)),
		"an old .xls":    biff(0x0409, 0, 0x10, 0),
		"encrypted":      sheettest.Compound("Workbook", sheettest.WorkbookStream(biff(recordFilePass, 1))),
		"Word":           sheettest.Compound("WordDocument", nil),
		"other than a w": sheettest.Compound("PowerPoint Document", nil),
	} {
		_ = wantRefusal(t, data, Options{}, word, "as .xlsx or CSV")
	}
}

func TestAnXLSCutOffAnywhereIsRefused(t *testing.T) {
	stream := xlsStream(biff(recordLabel, 0, 0, 0, sheettest.String(strings.Repeat("x", 2100))),
		biff(recordNumber, 1, 0, 0, 1.0))
	file := sheettest.Compound("Workbook", stream)
	for cut := 8; cut < len(stream)-2; cut += 1 + cut%5 {
		wantNoRows(t, sheettest.Compound("Workbook", stream[:cut]))
	}
	for cut := len(compoundSignature); cut < len(file)-1024; cut += 97 {
		wantNoRows(t, file[:cut])
	}
}

func TestAReadErrorOfAnXLSIsKept(t *testing.T) {
	data := xls()
	if _, err := Open(failingReader{data, 600}, int64(len(data)), Options{}); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}
