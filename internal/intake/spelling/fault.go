package spelling

import (
	"strings"

	"github.com/rowstep/rowstep/internal/wording"
)

// A Fault says why a text has no value. It reads on from the text.
type Fault string

// Two faults are the column's rather than the cell's.
const (
	// Ambiguous means that the readings still open give different values.
	Ambiguous Fault = "can be read in more than one way"
	// Contrary means that the text needs a reading that [Column.Witness] ruled out.
	Contrary Fault = "is not written like the rest of its column"
)

// The faults of a cell. Some go on with particulars.
const (
	NotNumber Fault = "is not a number"
	NotDate   Fault = "is not a date"
	// Shortened is the fault of an identifier for which [IsShortened] holds.
	Shortened Fault = "has lost digits: a spreadsheet shortened it to scientific notation; " +
		"format the column as text and enter the value again"

	notWhole      Fault = "is not a whole number"
	outOfRange    Fault = "is out of range"
	otherCurrency Fault = "is in another currency than the rest of its column"
	notPercent    Fault = "has no per cent sign, unlike the rest of its column; add one, or write the share as a fraction"
	notBoolean    Fault = "is not yes or no"
	notClock      Fault = "is not a date with a time such as 2026-03-25 14:30"
	zonedDate     Fault = "is a moment in time, whose date depends on the zone; write the date alone"
	zoneByLetters Fault = "names its time zone by letters, which mean different zones in different places; " +
		"write an offset such as +01:00"
	skippedTime  Fault = "does not exist in "
	repeatedTime Fault = "happens twice in "
)

// The codes of faults.
const (
	CodeAmbiguous     wording.Code = "ambiguous_value"
	CodeContrary      wording.Code = "mixed_spellings"
	CodeNotNumber     wording.Code = "not_a_number"
	CodeNotDate       wording.Code = "not_a_date"
	CodeLostDigits    wording.Code = "lost_digits"
	CodeNotWhole      wording.Code = "not_a_whole_number"
	CodeOutOfRange    wording.Code = "number_out_of_range"
	CodeNotBoolean    wording.Code = "not_a_boolean"
	CodeNotDatetime   wording.Code = "not_a_datetime"
	CodeZonedDate     wording.Code = "date_with_zone"
	CodeZoneByLetters wording.Code = "ambiguous_zone"
	CodeSkippedTime   wording.Code = "skipped_time"
	CodeRepeatedTime  wording.Code = "repeated_time"
)

// The codes of [Column.Finish], with the values row, value, other_row and other_value.
// The last two are also those of faults.
const (
	CodeCentury       wording.Code = "ambiguous_century"
	CodeMixedCurrency wording.Code = "mixed_currencies"
	CodeMixedPercent  wording.Code = "mixed_percent"
)

// faultCodes has a fault before any other that it starts with.
var faultCodes = []struct {
	start Fault
	code  wording.Code
}{
	{Ambiguous, CodeAmbiguous}, {Contrary, CodeContrary}, {NotNumber, CodeNotNumber}, {notClock, CodeNotDatetime},
	{NotDate, CodeNotDate}, {Shortened, CodeLostDigits}, {notWhole, CodeNotWhole}, {outOfRange, CodeOutOfRange},
	{otherCurrency, CodeMixedCurrency}, {notPercent, CodeMixedPercent}, {notBoolean, CodeNotBoolean},
	{zonedDate, CodeZonedDate}, {zoneByLetters, CodeZoneByLetters}, {skippedTime, CodeSkippedTime},
	{repeatedTime, CodeRepeatedTime},
}

// Code returns the code of a fault that this package gave, and "" for any other.
func (f Fault) Code() wording.Code {
	for _, known := range faultCodes {
		if strings.HasPrefix(string(f), string(known.start)) {
			return known.code
		}
	}
	return ""
}
