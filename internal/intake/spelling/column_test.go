package spelling

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

// readEach reads every text as the only one of its column. A result that
// starts with "is", "has" and so on is the start of a fault.
func readEach(t *testing.T, typ record.Type, l Locale, cases map[string][]string) {
	t.Helper()
	for want, texts := range cases {
		for _, text := range texts {
			got, fault := NewColumn(typ, l).Read(text, 2)
			if fault != "" && fault.Code() == "" {
				t.Errorf("the fault %q has no code", fault)
			}
			if fault == "" && got != want || fault != "" && (got != "" || !strings.HasPrefix(string(fault), want)) {
				t.Errorf("%s %q gives %q and the fault %q, want %q", typ, text, got, fault, want)
			}
		}
	}
}

func TestDecimals(t *testing.T) {
	readEach(t, record.Decimal, Locale{}, map[string][]string{
		"1234.5": {
			"1234.5", "1234,50", "1.234,50", "1,234.50", "1 234,5", "1\u00a0234,5", "1\u202f234.5", "1'234.50", "+1234.5",
			"$1,234.50", "1.234,50 €", "01234.5", "１２３４．５", "1.2345E3", "1,2345e+03",
		},
		"-5":                             {"-5", "−5", "5-", "(5.00)", "-$5", "$-5", "($5)", "- 5", "-5."},
		"0.125":                          {"0.125", "0,125", ".125", "12.5%", "12,5 %", "1.25E-1"},
		"0":                              {"0", "-0", "0.00", "000"},
		"1234567":                        {"1,234,567", "1.234.567", "12,34,567", "1 234 567"},
		"1234.567":                       {"1234.567", "1234,567"},
		"12345678901234567890.123456789": {"12345678901234567890.123456789"},
		string(Ambiguous):                {"1.234", "1,234", "-12.500", "$1,000"},
		string(NotNumber): {
			"12,5O", "-", ".", "NaN", "Inf", "0x10", "1_000", "1,23,4", "1.2.3", "1 2", "12 34", "1,234.5,6",
			"5 kg", "--5", "(5",
			"5-6", "1/2", "$5%", "1e", "1e99999", "25.03.2026", "5¢", "١٢",
		},
	})
	readEach(t, record.Decimal, Locale{Decimal: DecimalComma}, map[string][]string{
		"1234": {"1.234"}, "1.234": {"1,234"}, "is not a number with a decimal comma": {"1.5", "1,234.5"},
	})
	readEach(t, record.Decimal, Locale{Decimal: DecimalPoint}, map[string][]string{
		"1234": {"1,234"}, "1.234": {"1.2340"}, "100": {"100.", "100.00"}, "is not a number with a decimal point": {"1,5"},
	})
}

func TestIntegers(t *testing.T) {
	readEach(t, record.Integer, Locale{}, map[string][]string{
		"17":                   {"17", "017", "17.0", "17,00", "+17", "1.7e1"},
		"-9223372036854775808": {"-9223372036854775808"},
		string(outOfRange):     {"9223372036854775808"},
		string(notWhole):       {"1.5", "17%"},
		"has lost digits":      {"8.71E+12", "8,71235E+12"},
	})
}

// readColumn gives each text's value or else its fault's code, and then the code of a refusal.
func readColumn(c *Column, texts string) string {
	var results []string
	for i, text := range strings.Split(texts, "|") {
		value, fault := c.Read(text, i+2)
		results = append(results, value+string(fault.Code()))
	}
	if err := c.Finish(); err != nil {
		results = append(results, "refused:"+string(wording.FactsOf(err).Code))
	}
	return strings.Join(results, " ")
}

func TestAColumnHasOneUnit(t *testing.T) {
	for texts, want := range map[string]string{
		"5|$5|6|5 €":                 "5 5 6 mixed_currencies",
		"EUR 12,50|3 €|-EUR 1|EUR-2": "12.5 3 -1 -2",
		"$1|2 USD|US$3|4 CAD":        "1 2 3 mixed_currencies",
		"CHF 1'234.50|Fr. 2|Fr.50":   "1234.5 2 50",
		"R$ 10,00|R$ 1.250,90|$1":    "10 1250.9 mixed_currencies",
		"1 EUR|2 USD|3 USD":          "1 mixed_currencies mixed_currencies refused:mixed_currencies",
		"5 PCS|5 eur|5 EUR USD":      "not_a_number not_a_number not_a_number",
		"19%|19|0|0.2|-0.5|1|120%":   "0.19 mixed_percent 0 0.2 -0.5 mixed_percent 1.2",
		"0.2|7%":                     "0.2 0.07",
		"19|7%":                      "19 0.07 refused:mixed_percent",
		"'-42|'-1.50|'007":           "-42 -1.5 7",
	} {
		if got := readColumn(NewColumn(record.Decimal, Locale{}), texts); got != want {
			t.Errorf("%s gives %s, want %s", texts, got, want)
		}
	}
	c := NewColumn(record.Decimal, Locale{})
	_, first := c.ReadNumber("0.19", true, 2)
	if _, second := c.ReadNumber("19", false, 3); first != "" || second != notPercent {
		t.Errorf("stored numbers have the faults %q and %q", first, second)
	}
}

func TestTheCenturyOfTwoDigitYears(t *testing.T) {
	const refused = " refused:ambiguous_century"
	for _, c := range []struct {
		years           string
		century         int
		least, greatest string
		want            string
	}{
		{years: "99|25|26", want: "1999 2025 2026"},
		{years: "55|99|05|26", want: "1955 1999 2005 2026"},
		{years: "26|48", want: "2026 2048"},
		{years: "98|15|35", want: "1998 2015 2035"},
		{years: "47|52|38|66", want: "2047 1952 2038 1966" + refused},
		{years: "47|85", want: "2047 1985" + refused},
		{years: "47|52|05", century: 1900, want: "1947 1952 1905"},
		{years: "47|52|05", century: 1930, want: "1947 1952 2005"},
		{years: "51|41|25", greatest: "2026-01-01", want: "1951 1941 2025"},
		{years: "47|52", least: "2000-01-01T00:00:00Z", want: "2047 2052"},
	} {
		column := NewColumn(record.Date, Locale{Century: c.century})
		column.SetBounds(c.least, c.greatest)
		got := readColumn(column, "21.06."+strings.ReplaceAll(c.years, "|", "|21.06."))
		if got := strings.ReplaceAll(got, "-06-21", ""); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func TestBooleans(t *testing.T) {
	readEach(t, record.Boolean, Locale{}, map[string][]string{
		"true": {"TRUE", "Yes", "y", "1", "x", "WAHR", "Sí"}, "false": {"False", "NO", "0", "faux"},
		"is not yes or no": {"2", "maybe", "-"},
	})
}

func TestDates(t *testing.T) {
	readEach(t, record.Date, Locale{}, map[string][]string{
		"2026-03-25": {
			"2026-03-25", "2026/3/25", "2026.03.25", "20260325", "25/03/2026", "3/25/2026", "25.3.2026",
			"25. 3. 2026", "25.03.26",
			"25-Mar-26", "25 march 2026", "Mar 25, 2026", "Wednesday, March 25th, 2026", "2026年3月25日", "3/25/26",
			"2026-03-25 00:00:00", "2026-03-25T00:00:00Z", "3/25/2026 12:00:00 AM", "2026-03-25 14:30",
		},
		"1950-12-31":      {"31.12.50"},
		"2024-02-29":      {"29.2.2024"},
		string(Ambiguous): {"03/04/2026", "3.4.26", "25/03/26"},
		string(NotDate): {"2026-02-29", "31.4.2026", "13/13/2026", "2026-03", "46085",
			"March 2026", "0000-00-00", "1/2/345", "2026-03-25x"},
		"is a moment in time": {"2026-03-25T23:30:00-05:00"},
	})
	readEach(t, record.Date, Locale{DateOrder: DayFirst}, map[string][]string{
		"2026-04-03": {"03/04/2026", "2026-04-03", "Apr 3 2026"}, "is not a date in the order": {"3/25/2026"},
	})
}

func TestDatetimes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	readEach(t, record.Datetime, Locale{Zone: berlin}, map[string][]string{
		"2026-03-25T14:30:00+01:00": {"2026-03-25 14:30", "25.03.2026, 14:30:00", "3/25/2026 2:30 PM",
			"3/25/2026 2:30\u202fp.m."},
		"2026-03-25T00:00:00+01:00": {"2026-03-25", "2026-03-25 12 am"},
		"2026-03-25T14:30:00.25Z": {"2026-03-25T14:30:00.250Z", "2026-03-25 14:30:00,25 UTC",
			"2026-03-25 14:30:00.25+00"},
		"2026-03-25T14:30:00-05:30": {"2026-03-25T14:30-05:30", "2026-03-25 14:30 -0530",
			"Wed, 25 Mar 2026 14:30:00 GMT-05:30"},
		"does not exist in Europe": {"2026-03-29 02:30"},
		"happens twice in Europe":  {"2026-10-25 02:30"},
		"names its time zone by":   {"2026-03-25 14:30 CST"},
		"is not a date with a time su": {"2026-03-25 24:00", "2026-03-25 14:60", "2026-03-25 14",
			"2026-03-25 14:30 PM", "2026-03-25 14:30+15"},
	})
}

// However a column is written, each value is read right or not at all.
func TestNoSpellingIsMisread(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	layouts := []string{"2/1/2006", "01/02/2006", "02.01.06", "1/2/06", "06-01-02", "2-Jan-06", "January 2, 2006"}
	marks := [][2]string{{",", "."}, {".", ","}, {" ", ","}, {"'", "."}, {"", "."}, {"", ","}}
	for range 2000 {
		dates, numbers := NewColumn(record.Date, Locale{}), NewColumn(record.Decimal, Locale{})
		layout, mark := layouts[random.IntN(len(layouts))], marks[random.IntN(len(marks))]
		for range 5 {
			day := time.Date(1990, 1, random.IntN(20_000), 0, 0, 0, 0, time.UTC)
			number := decimal.New(random.Int64N(1<<random.IntN(40)), -random.Int32N(5))
			for c, texts := range map[*Column][2]string{
				dates:   {day.Format(layout), day.Format(time.DateOnly)},
				numbers: {spellNumber(number, mark[0], mark[1]), number.String()},
			} {
				if got, fault := c.Read(texts[0], 2); fault != Ambiguous && got != texts[1] {
					t.Fatalf("%q gives %q and the fault %q, want %s", texts[0], got, fault, texts[1])
				}
			}
		}
	}
}

func spellNumber(n decimal.Decimal, groupMark, decimalMark string) string {
	whole, fraction, _ := strings.Cut(n.String(), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + groupMark + whole[i:]
	}
	return strings.TrimSuffix(whole+decimalMark+fraction, decimalMark)
}

// FuzzRead checks that whatever is accepted is in canonical form.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"($1,234.50)", "1,5e-3%", "Wed, 25 Mar 26 2:30:00.5 pm GMT+1", "2026年3月25日", "yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			return
		}
		for _, typ := range []record.Type{record.Integer, record.Decimal, record.Boolean, record.Date, record.Datetime} {
			if value, fault := NewColumn(typ, Locale{Zone: time.UTC}).Read(text, 2); fault == "" {
				if again, err := typ.Literal(value); err != nil || again != value || value == "" {
					t.Errorf("%s %q gives %q, which is not canonical: %q, %v", typ, text, value, again, err)
				}
			}
		}
	})
}
