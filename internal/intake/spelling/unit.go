package spelling

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
)

// currencySigns has the ISO codes that each sign may stand for.
var currencySigns = map[string][]string{
	"€": {"EUR"}, "£": {"GBP", "EGP"}, "¥": {"JPY", "CNY"}, "₹": {"INR"}, "₩": {"KRW"}, "₽": {"RUB"}, "₺": {"TRY"},
	"₪": {"ILS"}, "₴": {"UAH"}, "฿": {"THB"}, "₫": {"VND"}, "₱": {"PHP"}, "₦": {"NGN"}, "円": {"JPY"}, "元": {"CNY", "TWD"},
	"$":   {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "TWD", "MXN", "ARS", "CLP", "COP"},
	"US$": {"USD"}, "R$": {"BRL"}, "A$": {"AUD"}, "AU$": {"AUD"}, "C$": {"CAD"}, "CA$": {"CAD"}, "NZ$": {"NZD"},
	"S$": {"SGD"}, "HK$": {"HKD"}, "NT$": {"TWD"}, "MX$": {"MXN"}, "CN¥": {"CNY"}, "JP¥": {"JPY"},
	"kr": {"SEK", "NOK", "DKK", "ISK"}, "Fr": {"CHF"}, "SFr": {"CHF"}, "zł": {"PLN"}, "Kč": {"CZK"}, "Ft": {"HUF"},
	"lei": {"RON"}, "лв": {"BGN"}, "руб": {"RUB"}, "грн": {"UAH"}, "TL": {"TRY"}, "Rs": {"INR", "PKR", "LKR", "NPR"},
	"Rp": {"IDR"}, "RM": {"MYR"},
}

func isCurrencyRune(r rune) bool { return unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }

// cutCurrency takes a currency off the start of text: €, R$, kr. or EUR. It gives "" if there is none.
func cutCurrency(text string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, isCurrencyRune)
	name = text[:len(text)-len(rest)]
	sign, size := utf8.DecodeRuneInString(name)
	switch {
	case size == len(name) && unicode.Is(unicode.Sc, sign) && sign != '¢':
		return name, rest
	case currencySigns[name] != nil:
		return name, strings.TrimPrefix(rest, ".")
	case len(name) == 3 && name == strings.ToUpper(name) && name[:2] != "XX":
		if _, err := currency.ParseISO(name); err == nil {
			return name, rest
		}
	}
	return "", text
}

// units keeps a column of numbers to one currency, and to per cent or not. The
// first value with a unit sets the rule for those that follow.
type units struct {
	lastRow int // a look-ahead reads rows a second time, and they must count once

	currencies                   []string // those that all the amounts so far may be in
	currencyName                 string   // as it was written last
	firstCurrency, otherCurrency Sample
	inFirst, inOthers            int

	firstPercent, firstBare Sample // a bare number is one that is no fraction of 1
}

// check takes a value in canonical form, with the unit that it was written with.
func (u *units) check(number, currencyName string, percent bool, at Sample) Fault {
	isNew := at.Row > u.lastRow
	u.lastRow = max(u.lastRow, at.Row)
	switch {
	case percent:
		u.firstPercent.keepFirst(at)
		return ""
	case currencyName != "" && !u.admitCurrency(currencyName):
		u.otherCurrency.keepFirst(at)
		if isNew {
			u.inOthers++
		}
		return otherCurrency
	case currencyName != "":
		u.firstCurrency.keepFirst(at)
		if isNew {
			u.inFirst++
		}
	}
	return u.checkBare(number, at)
}

// checkBare takes a value that has no per cent sign.
func (u *units) checkBare(number string, at Sample) Fault {
	switch {
	case number[0] == '0' || strings.HasPrefix(number, "-0"):
	case u.firstPercent.Text != "" && u.firstPercent.Row < at.Row:
		return notPercent
	default:
		u.firstBare.keepFirst(at)
	}
	return ""
}

func (u *units) admitCurrency(name string) bool {
	if name == u.currencyName {
		return true
	}
	possible := slices.Clone(currencySigns[name])
	if possible == nil {
		possible = []string{strings.Clone(name)}
	}
	if u.currencies != nil {
		possible = slices.DeleteFunc(possible, func(code string) bool { return !slices.Contains(u.currencies, code) })
	}
	if len(possible) == 0 {
		return false
	}
	u.currencies = possible
	u.currencyName = strings.Clone(name)
	return true
}

// finish refuses a column whose first values were accepted, and turned out to be the odd ones.
func (u *units) finish() error {
	if u.firstPercent.Text != "" && u.firstBare.Text != "" {
		return mismatch(CodeMixedPercent, u.firstBare, u.firstPercent).Errorf(
			"%s has no per cent sign, but %s is in per cent; write all the column's values in one way",
			u.firstBare, u.firstPercent)
	}
	if u.inOthers > u.inFirst {
		return mismatch(CodeMixedCurrency, u.firstCurrency, u.otherCurrency).Errorf(
			"%s is in another currency than most of the column, such as %s; a column takes one currency",
			u.firstCurrency, u.otherCurrency)
	}
	return nil
}
