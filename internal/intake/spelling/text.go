package spelling

import (
	"strings"
	"unicode"
)

// Trim removes white space and invisible characters from both ends of a cell.
func Trim(text string) string {
	if text == "" || visible(text[0]) && visible(text[len(text)-1]) {
		return text
	}
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' || r == '\u200e' || r == '\u200f' || r == '\u2060'
	})
}

// IsBlank reports whether [Trim] leaves nothing of a text.
func IsBlank(text string) bool { return text == "" || !visible(text[0]) && Trim(text) == "" }

func visible(b byte) bool { return b-'!' <= '~'-'!' }

// Unwrap returns 00123 for ="00123", which is how exports keep a spreadsheet
// from reading a code as a number.
func Unwrap(text string) string {
	if len(text) >= 3 && text[0] == '=' && text[1] == '"' && strings.IndexByte(text[2:], '"') == len(text)-3 {
		return Trim(text[2 : len(text)-1])
	}
	return text
}

// IsError reports whether text is an error value, as a spreadsheet saves it in a CSV file.
func IsError(text string) bool {
	if text == "" || text[0] != '#' {
		return false
	}
	switch text {
	case "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!",
		"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#N/D", "#¡VALOR!", "#¡REF!", "#¡DIV/0!":
		return true
	}
	return false
}

// IsNullWord reports whether a trimmed text is one that programs and people write for "no value".
func IsNullWord(text string) bool {
	const longest = len("undefined")
	if len(text) > longest {
		return false
	}
	switch strings.ToLower(text) {
	case "null", "(null)", "<null>", `\n`, "nil", "none", "nan", "nat", "undefined", "n/a", "na", "<na>", "n.a.", "k.a.",
		"-", "--", "–", "—", "?", "tbd", "unknown":
		return true
	}
	return false
}

// IsShortened reports whether text is a long number as a spreadsheet shortens
// it, such as 8.71E+12.
func IsShortened(text string) bool {
	n := len(text)
	if n < 5 || text[n-3] != '+' || text[n-4]|0x20 != 'e' {
		return false
	}
	if !isDigit(text[0]) || !isDigit(text[n-2]) || !isDigit(text[n-1]) {
		return false
	}
	if n == 5 {
		return true
	}
	_, rest := cutDigits(text[2:])
	return (text[1] == '.' || text[1] == ',') && len(rest) == 4
}

var booleanWords = [2][]string{
	{"false", "no", "0", "n", "f", "off", "nein", "falsch", "non", "faux", "falso",
		"não", "nee", "onwaar", "nej", "✗", "☐"},
	{"true", "yes", "1", "y", "t", "on", "x", "ja", "wahr", "oui", "vrai", "sí", "si", "sì", "verdadero", "vero",
		"sim", "verdadeiro", "waar", "✓", "✔", "☑"},
}

func readBoolean(text string) (string, Fault) {
	for i := range max(len(booleanWords[0]), len(booleanWords[1])) {
		for truth, value := range [2]string{"false", "true"} {
			words := booleanWords[truth]
			if i < len(words) && len(words[i]) == len(text) && strings.EqualFold(words[i], text) {
				return value, ""
			}
		}
	}
	return "", notBoolean
}
