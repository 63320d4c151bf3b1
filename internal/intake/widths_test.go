package intake

import (
	"strings"
	"testing"
)

func TestShiftedLinesAreNotImported(t *testing.T) {
	r := readFile(t, products(), lines(partsHeader, "A,Bolt,1,50", "B,Nut,2"), Options{}).
		gives("2! the row has 4 cells, but the header has 3...", "3: B|Nut|2")
	// As a results file has it.
	readFile(t, products(), lines(strings.Join(r.Layout.Headers, ","), "A,Bolt,1,50", "C,Bolt,1.5,"), Options{}).
		gives(`2! column D: "50" belongs to no column...`, "3: C|Bolt|1.5").warns()
}

func TestAShiftThatEndsInABlankIsNoticed(t *testing.T) {
	readFile(t, products(), lines(partsHeader, "A,Bolt,1", "B,Nut, 8,", "C,Pin,"), Options{}).
		gives("2: A|Bolt|1", "3! the row has 4 cells, but the header has 3...", "4: C|Pin|")
	mostly := lines(partsHeader, "A,Bolt,8,", "B,Nut,8,", "C,Pin,")
	readFile(t, products(), mostly, Options{}).gives("2! ...--ragged-lines)", "3! ...", "4: C|Pin|")
	readFile(t, products(), mostly, Options{RaggedLines: true}).gives("2: A|Bolt|8", "3: B|Nut|8", "4: C|Pin|")
}

func TestLinesThatEndInASeparator(t *testing.T) {
	for _, header := range []string{partsHeader, partsHeader + ","} {
		readFile(t, products(), lines(header, "A,Bolt,1,", "B,Nut,2,"), Options{}).gives("2: A|Bolt|1", "3: B|Nut|2").warns()
		for _, shifted := range []string{"C,Pin,1,250,", "C,Pin,1,250"} {
			readFile(t, products(), lines(header, "A,Bolt,1,", "B,Nut,2,", shifted), Options{}).
				gives("2: ...", "3: ...", "4! the row has ... cells, but the header has 3...")
		}
	}
}

func TestShortLines(t *testing.T) {
	const short = "! the row has 2 cells, but the other lines have all 3; "
	padded := lines(partsHeader, "A-1,Bolt,", "B-2,8", "C-3,Pin,2")
	readFile(t, products(), padded, Options{}).gives("2: ...", "3"+short+"...--ragged-lines)", "4: ...")
	readFile(t, products(), padded, Options{RaggedLines: true}).gives("2: ...", "3: B-2|8|", "4: ...")

	readFile(t, products(), lines(partsHeader, "A-1,Bolt,1")+"B-2,Nu", Options{}).
		gives("2: ...", "3"+short+"the file seems to be cut off...")
	readFile(t, products(), lines(partsHeader, "A-1,Bolt,1", "B-2,Long", "nut,2", "C-3,Pin,3"), Options{}).
		gives("2: ...", "3"+short+"...", "4"+short+"...", "5: ...")

	// These lines leave off their empty ends.
	readFile(t, products(), lines(partsHeader, "A-1,Bolt", "B-2,Nut,1")+"C-3,Pin", Options{}).
		gives("2: A-1|Bolt|", "3: B-2|Nut|1", "4: C-3|Pin|")
}
